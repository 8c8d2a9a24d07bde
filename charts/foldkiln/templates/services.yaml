{{- range $service, $_ := .Values.services }}
{{- $access := $.Values.access }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "foldkiln.metadata" (list $ $service) | nindent 2 }}
  {{- if eq $service "campaign" }}
  annotations: {{ toJson $access.annotations }}
  {{- end }}
spec:
  selector:
    {{- include "foldkiln.selector" (list $ $service) | nindent 4 }}
  {{- if eq $service "campaign" }}
  type: {{ $access.type }}
  {{- with $access.sourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  ports:
    - name: grpc
      port: {{ $access.port }}
      targetPort: grpc
      {{- with $access.nodePort }}
      nodePort: {{ . }}
      {{- end }}
  {{- else }}
  # Headless, so that the front door spreads its calls over the replicas.
  clusterIP: None
  ports:
    - {name: grpc, port: 7457}
  {{- end }}
{{- end }}
