{{- if .Values.networkPolicy.enabled }}
{{- $peers := .Values.networkPolicy }}
{{- $ours := dict "podSelector" (dict "matchLabels" (include "foldkiln.selector" (list . "") | fromYaml)) }}
{{- $frontDoor := dict "podSelector" (dict "matchLabels" (include "foldkiln.selector" (list . "campaign") | fromYaml)) }}
{{- range $component := concat (keys .Values.services | sortAlpha) (list "minio" "campaign-job" "simulation-job" "training-job") }}
{{- /* Pods that need Kubernetes' API, an outside store or an outside Ray may call out: their addresses are unknown here. */}}
{{- $callsOut := or (hasKey $.Values.jobs $component) (not $.Values.minio.enabled) (and (eq $component "training-job") $.Values.ray.address) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "foldkiln.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "foldkiln.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress{{ if not $callsOut }}, Egress{{ end }}]
  {{- if eq $component "minio" }}
  ingress:
    - {ports: [{port: 9000}], from: {{ append $peers.store $ours | toJson }}}
  {{- else if hasKey $.Values.services $component }}
  ingress:
    - ports: [{port: 7457}]
      {{- if ne $component "campaign" }}
      from: {{ list $frontDoor | toJson }}
      {{- else if $peers.clients }}
      from: {{ append $peers.clients $ours | toJson }}
      {{- end }}
    {{- with $peers.metrics }}
    - {ports: [{port: 9090}], from: {{ toJson . }}}
    {{- end }}
  {{- end }}
  {{- if not $callsOut }}
  egress:
    - to: {{ list $ours | toJson }}
    # OpenShift's DNS pods listen on 5353.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
  {{- end }}
{{- end }}
{{- end }}
