# kubectl create secret generic rein-keys --from-literal=REIN_TOKEN=... --from-literal=ANTHROPIC_API_KEY=...
# kubectl apply -f serve.yaml
#
# A session lives on one replica's volume. The Service keeps each client address on one replica;
# behind a proxy, address rein-0.rein-replicas, rein-1.rein-replicas and so on instead.
apiVersion: v1
kind: ConfigMap
metadata: {name: rein}
data:
  rein.yaml: |
    model: anthropic
  policy.yaml: |
    default: ask
    require: [sandbox]
    allow:
      - only: [read, write]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rein}
spec:
  serviceName: rein-replicas
  replicas: 2
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: rein}}
  template:
    metadata: {labels: {app: rein}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: rein
          image: rein
          command: [rein, serve, --listen, "0.0.0.0:8080"]
          envFrom: [{secretRef: {name: rein-keys}}]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /ping, port: http}}
          livenessProbe: {httpGet: {path: /ping, port: http}, timeoutSeconds: 10}
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 4Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: state, mountPath: /home/rein}
            # File by file, because rein refuses a policy whose folder others could write.
            - {name: settings, mountPath: /etc/rein/rein.yaml, subPath: rein.yaml, readOnly: true}
            - {name: settings, mountPath: /etc/rein/policy.yaml, subPath: policy.yaml, readOnly: true}
      volumes: [{name: settings, configMap: {name: rein}}]
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: rein}
spec:
  selector: {app: rein}
  sessionAffinity: ClientIP
  ports: [{port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: rein-replicas}
spec:
  clusterIP: None
  selector: {app: rein}
  ports: [{port: 8080, targetPort: http}]
