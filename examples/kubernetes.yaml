# Two replicas of an agent, each with Tersa as a sidecar, sharing one PostgreSQL database, one key and one tenant.
# It needs Kubernetes 1.29 or later. Put in your two images, make the secret, and apply it:
#
#   kubectl create secret generic tersa \
#     --from-literal=TERSA_KEY="$(openssl rand -hex 32)" \
#     --from-literal=TERSA_ADMIN_TOKEN="$(openssl rand -hex 32)" \
#     --from-literal=TERSA_STORE__URL='postgres://tersa:PASSWORD@HOST/tersa?sslmode=verify-full'
#   kubectl apply --filename examples/kubernetes.yaml
#
# The metrics take the admin token. With the Prometheus Operator, add:
#
#   apiVersion: monitoring.coreos.com/v1
#   kind: PodMonitor
#   metadata: { name: tersa }
#   spec:
#     selector: { matchLabels: { app: agent } }
#     podMetricsEndpoints:
#       - port: tersa-probes
#         path: /_tersa/metrics
#         authorization: { credentials: { name: tersa, key: TERSA_ADMIN_TOKEN } }

apiVersion: v1
kind: ConfigMap
metadata:
  name: tersa
data:
  tersa.toml: |
    [server]
    probe_listen = "0.0.0.0:8485"  # readiness, health and metrics only
    log_format = "json"

    [tenancy]
    mode = "single"                # memories outlive a change of the provider's key
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 2
  selector:
    matchLabels:
      app: agent
  template:
    metadata:
      labels:
        app: agent
    spec:
      terminationGracePeriodSeconds: 150 # the agent's time to stop, and then server.shutdown_timeout
      containers:
        - name: agent
          image: registry.example/agent:1.0.0
          env:
            - name: OPENAI_BASE_URL
              value: http://127.0.0.1:8484/v1
            - name: ANTHROPIC_BASE_URL
              value: http://127.0.0.1:8484
      initContainers:
        - name: tersa
          image: registry.example/tersa:0.1.0
          restartPolicy: Always # makes it a sidecar, which starts before the agent and stops after it
          env:
            - name: TERSA_CONFIG
              value: /etc/tersa/tersa.toml
            # Here and not in the file, since the image sets this variable. Only this pod can make calls.
            - name: TERSA_SERVER__LISTEN
              value: 127.0.0.1:8484
          envFrom:
            - secretRef:
                name: tersa
          ports:
            - name: tersa-probes
              containerPort: 8485
          # Both ask for /ready, which holds while the database is away, because calls still flow then.
          startupProbe:
            httpGet: { path: /_tersa/ready, port: tersa-probes }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /_tersa/ready, port: tersa-probes }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - name: tersa-policy
              mountPath: /etc/tersa
              readOnly: true
      volumes:
        - name: tersa-policy
          configMap:
            name: tersa
