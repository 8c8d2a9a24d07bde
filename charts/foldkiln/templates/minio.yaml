{{- if .Values.minio.enabled }}
{{- $id := list . "minio" }}
{{- $keys := include "foldkiln.secret" (list . "store") }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "foldkiln.metadata" $id | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ .Values.minio.size | quote }}}}
  {{- with .Values.minio.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "foldkiln.metadata" $id | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "foldkiln.selector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "foldkiln.selector" $id | nindent 8 }}
    spec:
      {{- include "foldkiln.pod" (list . dict) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: minio
          {{- include "foldkiln.container" $id | nindent 10 }}
          args: [server, /data, --address, ":9000", --certs-dir, /tmp/certs, --json]
          env:
            {{- include "foldkiln.fromSecret" (list "MINIO_ROOT_USER" $keys "accessKey") | nindent 12 }}
            {{- include "foldkiln.fromSecret" (list "MINIO_ROOT_PASSWORD" $keys "secretKey") | nindent 12 }}
          ports:
            - {name: s3, containerPort: 9000}
          readinessProbe: {httpGet: {path: /minio/health/ready, port: s3}, periodSeconds: 3, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /minio/health/live, port: s3}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          resources: {{ toJson .Values.minio.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: data
          persistentVolumeClaim: {claimName: {{ include "foldkiln.name" . }}-minio}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "foldkiln.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "foldkiln.selector" $id | nindent 4 }}
  ports:
    - {name: s3, port: 9000, targetPort: s3}
{{- end }}
