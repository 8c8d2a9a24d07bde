apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "foldkiln.metadata" (list . "jobs") | nindent 2 }}
data:
  {{- range list "campaign" "simulation" "training" }}
  {{- $job := include "foldkiln.job" (list $ .) | fromYaml }}
  {{- with $job.Error }}{{ fail . }}{{ end }}
  {{ . }}: {{ toJson $job | quote }}
  {{- end }}
