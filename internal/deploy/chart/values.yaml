# `chandler manifests --values` takes these too. A value of null removes a default.

# Chandler's image. A release names its own here.
image: localhost/chandler:latest

# The pods of each role. Without this there is one, and an upgrade keeps what `kubectl scale` has set.
# replicas: 2

nodeSelector:
  kubernetes.io/os: linux
tolerations: []

# The garbage collector keeps each process within its memory limit.
catalog:
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
extension:
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

# A pod whose cache outgrows this is evicted. It fits the largest catalog allowed, 2Gi, three times over (the old
# snapshot, the unpacked image and the new snapshot), with room for its gzipped form and 512Mi of replies.
cacheSizeLimit: 8Gi

# Adds a PodMonitor and alerts for the Prometheus Operator, and a Grafana dashboard.
monitoring: false
