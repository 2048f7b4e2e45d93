apiVersion: 1
providers:
  - name: reviewmesh
    folder: reviewmesh
    type: file
    allowUiUpdates: false
    options:
      path: /etc/grafana/dashboards
