apiVersion: 1
datasources:
  - name: reviewmesh
    uid: reviewmesh-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    editable: false
