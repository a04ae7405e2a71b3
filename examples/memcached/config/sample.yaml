apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata:
  name: sample
spec:
  size: 3
