---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chandler-catalog
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
spec:
  {{- with .Values.replicas }}
  replicas: {{ toJson . }}
  {{- end }}
  selector:
    matchLabels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
    spec:
      serviceAccountName: chandler-catalog
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: chandler
          image: {{ quote .Values.image }}
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - --role=catalog
            - --leader-elect
            - --system-namespace={{ .Release.Namespace }}
            - --listen=:8443
            - --metrics-bind-address=:7443
            - --anonymous-metrics
            - --external-url=https://catalogd-service.{{ .Release.Namespace }}.svc
            - --tls-cert=/etc/chandler/tls/tls.crt
            - --tls-key=/etc/chandler/tls/tls.key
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
            - {name: https, containerPort: 8443}
            - {name: https-metrics, containerPort: 7443}
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Time for the Service to stop sending requests here.
            preStop:
              sleep: {seconds: 5}
          {{- with .Values.catalog.resources }}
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
            - {name: tls, mountPath: /etc/chandler/tls, readOnly: true}
      volumes:
        - name: cache
          emptyDir: { {{- with .Values.cacheSizeLimit }}sizeLimit: {{ toJson . }}{{ end -}} }
        - name: registries
          configMap: {name: chandler-registries, optional: true}
        - name: registry-certs
          secret: {secretName: chandler-registry-certs, optional: true}
        - name: signature-policy
          configMap: {name: chandler-signature-policy, optional: true}
        # The extension role issues this, and the pod waits for it. The CA's key is left out.
        - name: tls
          secret:
            secretName: chandler-catalog-tls
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
---
apiVersion: v1
kind: Service
metadata:
  name: catalogd-service
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
spec:
  selector: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
  ports:
    - {name: https, protocol: TCP, port: 443, targetPort: 8443}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: chandler-catalog
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chandler-catalog
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: chandler, app.kubernetes.io/component: catalog}
  policyTypes: [Ingress, Egress]
  ingress:
    # From anywhere: the API server's service proxy is no pod, so no selector could let it in.
    - ports:
        - {protocol: TCP, port: 8443}
    - from:
        - namespaceSelector:
            matchLabels: {metrics: enabled}
      ports:
        - {protocol: TCP, port: 7443}
  # The API server, registries and proxies can be at any address and port. DNS is the only UDP.
  egress:
    - ports:
        - {protocol: TCP}
        - {protocol: UDP, port: 53}
        - {protocol: UDP, port: 5353}
