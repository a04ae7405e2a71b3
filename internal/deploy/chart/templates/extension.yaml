---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chandler-extension
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: extension}
---
# Operators ask for arbitrary permissions, and only a holder of those can grant them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chandler-extension
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: extension}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: chandler-extension, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chandler-extension
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: extension}
spec:
  {{- with .Values.replicas }}
  replicas: {{ toJson . }}
  {{- end }}
  selector:
    matchLabels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: extension}
  template:
    metadata:
      labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: extension}
    spec:
      serviceAccountName: chandler-extension
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: chandler
          image: {{ quote .Values.image }}
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - --role=extension
            - --leader-elect
            - --system-namespace={{ .Release.Namespace }}
            - --listen=:8080
            - --metrics-bind-address=:7443
            - --anonymous-metrics
            - --cache-dir=/var/cache/chandler
            - --registries-conf=/etc/chandler/registries
            - --pull-cas-dir=/etc/chandler/registries
            - --registry-certs-dir=/etc/chandler/registry-certs
            - --signature-policy=/etc/chandler/signature-policy
          env:
            - name: CHANDLER_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          envFrom:
            - secretRef: {name: chandler-proxy, optional: true}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: https-metrics, containerPort: 7443}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with .Values.extension.resources }}
          resources: {{ toJson . }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/chandler}
            - {name: registries, mountPath: /etc/chandler/registries, readOnly: true}
            - {name: registry-certs, mountPath: /etc/chandler/registry-certs, readOnly: true}
            - {name: signature-policy, mountPath: /etc/chandler/signature-policy, readOnly: true}
      volumes:
        - name: cache
          emptyDir: { {{- with .Values.cacheSizeLimit }}sizeLimit: {{ toJson . }}{{ end -}} }
        - name: registries
          configMap: {name: chandler-registries, optional: true}
        - name: registry-certs
          secret: {secretName: chandler-registry-certs, optional: true}
        - name: signature-policy
          configMap: {name: chandler-signature-policy, optional: true}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chandler-extension
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: extension}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: extension}
  policyTypes: [Ingress, Egress]
  # Only metrics, and only for namespaces that opt in. Probes come from the node, which no policy blocks.
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {metrics: enabled}
      ports:
        - {protocol: TCP, port: 8080}
        - {protocol: TCP, port: 7443}
  # The API server, registries and proxies can be at any address and port. DNS is the only UDP.
  egress:
    - ports:
        - {protocol: TCP}
        - {protocol: UDP, port: 53}
        - {protocol: UDP, port: 5353}
