apiVersion: v1
kind: Service
metadata:
  name: beacon-operator-metrics
spec:
  selector:
    app.kubernetes.io/name: beacon-operator
  ports:
    - {name: metrics, port: 8080}
