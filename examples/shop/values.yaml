# These images exist only for the simulated kubelet of `make cluster`.
api:
  image: api:1
  replicas: 1
web:
  image: web:1
  replicas: 3
