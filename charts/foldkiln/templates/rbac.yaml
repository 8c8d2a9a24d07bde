{{- /* Only the front door cancels Jobs, and workers cannot reach Kubernetes at all. */}}
{{- $name := include "foldkiln.name" . }}
{{- range $account, $verbs := dict "campaign" (list "create" "list" "deletecollection") "starter" (list "create" "list") "worker" list }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "foldkiln.metadata" (list $ $account) | nindent 2 }}
  annotations: {{ toJson $.Values.store.serviceAccountAnnotations }}
automountServiceAccountToken: {{ not (empty $verbs) }}
{{- if $verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "foldkiln.metadata" (list $ $account) | nindent 2 }}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: {{ toJson $verbs }}}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-jobs], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "foldkiln.metadata" (list $ $account) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-{{ $account }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-{{ $account }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
