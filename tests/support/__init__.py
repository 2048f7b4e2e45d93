"""What tests share: real repositories, a real mesh, and a scripted model server."""
