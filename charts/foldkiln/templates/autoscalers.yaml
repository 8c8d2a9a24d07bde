{{- range $service, $own := .Values.services }}
{{- if lt (int $own.replicas.min) (int $own.replicas.max) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "foldkiln.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "foldkiln.name" $ }}-{{ $service }}}
  minReplicas: {{ $own.replicas.min }}
  maxReplicas: {{ $own.replicas.max }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
{{- end }}
{{- end }}
