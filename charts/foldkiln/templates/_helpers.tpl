{{- define "foldkiln.name" -}}
{{- (contains "foldkiln" .Release.Name | ternary .Release.Name (printf "%s-foldkiln" .Release.Name)) | replace "." "-" | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{/* These take a list of the root and a component's name. */}}
{{- define "foldkiln.selector" -}}
app.kubernetes.io/name: foldkiln
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "foldkiln.metadata" -}}
name: {{ include "foldkiln.name" (first .) }}-{{ last . }}
labels:
  {{- include "foldkiln.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{- define "foldkiln.address" -}}
{{- $root := first . -}}
{{ include "foldkiln.name" $root }}-{{ last . }}.{{ $root.Release.Namespace }}.svc:{{ eq (last .) "campaign" | ternary $root.Values.access.port 7457 }}
{{- end }}

{{- define "foldkiln.secret" -}}
{{ get (first .).Values.existingSecrets (last .) | default (printf "%s-%s" (include "foldkiln.name" (first .)) (last .)) }}
{{- end }}

{{/* What every container has. It takes the root and an image's name. */}}
{{- define "foldkiln.container" -}}
{{- $image := (first .).Values.image -}}
image: {{ printf "%s/foldkiln-%s:%s" (required "set image.registry to where `make push` put the images" $image.registry) (last .) ($image.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What every pod has. It takes the root and the values that may hold its own placement. */}}
{{- define "foldkiln.pod" -}}
{{- $values := (first .).Values -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {{ (last .).nodeSelector | default $values.nodeSelector | toJson }}
tolerations: {{ (last .).tolerations | default $values.tolerations | toJson }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A variable from a Secret. It takes the variable, the Secret and the key. */}}
{{- define "foldkiln.fromSecret" -}}
- name: {{ index . 0 }}
  valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}}
{{- end }}

{{- define "foldkiln.storeEnv" -}}
{{- $store := .Values.store -}}
- {name: FOLDKILN_STORE, value: {{ printf "s3://%s/%s" $store.bucket $store.prefix | quote }}}
- {name: AWS_REGION, value: {{ $store.region | quote }}}
- {name: AWS_EC2_METADATA_DISABLED, value: "true"}
{{- if .Values.minio.enabled }}
{{- if or $store.endpoint $store.iam }}{{ fail "store.endpoint and store.iam are for an outside S3: set minio.enabled=false" }}{{ end }}
- {name: AWS_ENDPOINT_URL, value: "http://{{ include "foldkiln.name" . }}-minio.{{ .Release.Namespace }}.svc:9000"}
{{- else }}
{{- if not (or $store.iam .Values.existingSecrets.store) }}{{ fail "an outside S3 needs existingSecrets.store or store.iam" }}{{ end }}
- {name: AWS_ENDPOINT_URL, value: {{ $store.endpoint | quote }}}
{{- end }}
{{- if $store.iam }}
- {name: FOLDKILN_S3_IAM, value: "1"}
{{- else }}
{{ include "foldkiln.fromSecret" (list "AWS_ACCESS_KEY_ID" (include "foldkiln.secret" (list . "store")) "accessKey") }}
{{ include "foldkiln.fromSecret" (list "AWS_SECRET_ACCESS_KEY" (include "foldkiln.secret" (list . "store")) "secretKey") }}
{{- end }}
{{- end }}

{{- define "foldkiln.clientEnv" -}}
{{ include "foldkiln.fromSecret" (list "FOLDKILN_TOKEN" (include "foldkiln.secret" (list . "token")) "token") }}
- {name: FOLDKILN_CA, value: /tls/ca.crt}
{{- end }}

{{/* Clients get the authority's certificate, and never the servers' key. */}}
{{- define "foldkiln.authorityVolume" -}}
- name: tls
  secret:
    secretName: {{ include "foldkiln.secret" (list . "tls") | quote }}
    items: [{key: ca.crt, path: ca.crt}]
{{- end }}
