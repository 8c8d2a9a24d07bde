apiVersion: v1
kind: Pod
metadata:
  {{- include "foldkiln.metadata" (list . "doctor") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "foldkiln.pod" (list . dict) | nindent 2 }}
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: doctor
      {{- include "foldkiln.container" (list . "services") | nindent 6 }}
      args: [foldkiln, doctor, --server, {{ include "foldkiln.address" (list . "campaign") | quote }}]
      env:
        {{- include "foldkiln.clientEnv" . | nindent 8 }}
      resources: {requests: {cpu: 10m, memory: 128Mi}, limits: {memory: 512Mi}}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: tls, mountPath: /tls, readOnly: true}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- include "foldkiln.authorityVolume" . | nindent 4 }}
