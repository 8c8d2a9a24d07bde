{{- $name := include "foldkiln.name" . }}
{{- range $service, $own := .Values.services }}
{{- $id := list $ $service }}
{{- $startsJobs := hasKey $.Values.jobs $service }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "foldkiln.metadata" $id | nindent 2 }}
spec:
  {{- if gt (int $own.replicas.min) (int $own.replicas.max) }}{{ fail (printf "services.%s.replicas: min is above max" $service) }}{{ end }}
  {{- if eq (int $own.replicas.min) (int $own.replicas.max) }}
  replicas: {{ $own.replicas.min }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "foldkiln.selector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "foldkiln.selector" $id | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
        # A certificate for other names restarts the pods.
        foldkiln/names: {{ list $.Values.access.hosts $.Values.access.addresses | toJson | sha256sum }}
    spec:
      {{- include "foldkiln.pod" (list $ dict) | nindent 6 }}
      serviceAccountName: {{ $name }}-{{ eq $service "campaign" | ternary "campaign" ($startsJobs | ternary "starter" "worker") }}
      containers:
        - name: {{ $service }}
          {{- include "foldkiln.container" (list $ "services") | nindent 10 }}
          args:
            - foldkiln
            - serve
            - --service={{ $service }}
            - --jobs={{ $own.threads | default 1 }}
            - --listen=[::]:7457
            - --probe-listen=[::]:7458
            - --metrics-listen=0.0.0.0:9090
            {{- if $startsJobs }}
            - --job-templates={{ $.Release.Namespace }}/{{ $name }}-jobs
            {{- end }}
            {{- if eq $service "campaign" }}
            {{- range without (keys $.Values.services | sortAlpha) "campaign" }}
            - --forward={{ . }}={{ include "foldkiln.address" (list $ .) }}
            {{- end }}
            {{- end }}
          env:
            {{- include "foldkiln.storeEnv" $ | nindent 12 }}
            {{- include "foldkiln.clientEnv" $ | nindent 12 }}
            - {name: FOLDKILN_TLS_CERT, value: /tls/tls.crt}
            - {name: FOLDKILN_TLS_KEY, value: /tls/tls.key}
            {{- if eq $service "campaign" }}
            - {name: FOLDKILN_DEFAULT_EFFORT, value: {{ $.Values.effort | default (empty $.Values.jobs.simulation.gpus | ternary 1 10) | quote }}}
            - {name: FOLDKILN_MAX_UPLOAD_BYTES, value: {{ mul $.Values.maxUploadMiB 1048576 | quote }}}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7457}
            - {name: metrics, containerPort: 9090}
          startupProbe: {grpc: {port: 7458}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 7458}, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 7458}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          resources: {{ toJson $own.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: {{ include "foldkiln.secret" (list $ "tls") | quote }}, defaultMode: 288}
{{- end }}
