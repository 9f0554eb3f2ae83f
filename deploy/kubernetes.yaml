# Needs PostgreSQL, a bucket, your build of the image, an Ingress with TLS, and two secrets:
#   headwater-hub     HEADWATER_PUBLIC_URL, HEADWATER_WORKER_KEY, HEADWATER_DATABASE_URL, HEADWATER_OBJECTS_URL, AWS_*
#                     and, for single sign-on, HEADWATER_OIDC_CLIENT_SECRET
#   headwater-worker  HEADWATER_WORKER_KEY, GITHUB_TOKEN
apiVersion: v1
kind: Service
metadata:
  name: headwater-hub
spec:
  selector: { app: headwater-hub }
  ports:
    - { name: http, port: 7878 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: headwater-hub
spec:
  replicas: 2
  selector:
    matchLabels: { app: headwater-hub }
  template:
    metadata:
      labels: { app: headwater-hub }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: hub
          image: registry.example/headwater:0.1.0
          args: [serve, --no-worker, --listen, "0.0.0.0:7878"]
          envFrom:
            - secretRef: { name: headwater-hub }
          ports:
            - containerPort: 7878
          readinessProbe:
            httpGet: { path: /readyz, port: 7878 }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: 7878 }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true }
          volumeMounts:
            - { name: cache, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: cache, emptyDir: { sizeLimit: 10Gi } }
        - { name: scratch, emptyDir: { sizeLimit: 2Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: headwater-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app: headwater-worker }
  template:
    metadata:
      labels: { app: headwater-worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: worker
          image: registry.example/headwater:0.1.0
          args: [worker, --hub, "http://headwater-hub:7878", --disk-budget, 4GiB]
          envFrom:
            - secretRef: { name: headwater-worker }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true }
          volumeMounts:
            - { name: workspace, mountPath: /workspace }
      volumes:
        # A volume of its own: filling it cannot fill the node.
        - name: workspace
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                resources:
                  requests: { storage: 5Gi }
