from reviewmesh.cli import main

main()
