{{/* The Job that does a service's operations. foldkiln adds a name, a count of pods and the last arguments. */}}
{{- define "foldkiln.job" -}}
{{- $root := first . }}
{{- $service := last . }}
{{- $jobs := $root.Values.jobs }}
{{- $own := get $jobs $service }}
{{- $campaign := eq $service "campaign" }}
{{- $labels := include "foldkiln.selector" (list $root (printf "%s-job" $service)) }}
{{- $resources := deepCopy $own.resources }}
{{- if $own.gpus }}
{{- $resources = mergeOverwrite $resources (dict "limits" (dict $jobs.gpuResource (toString $own.gpus))) }}
{{- end }}
{{- range $bound := values $resources }}
{{- range $name, $amount := $bound }}{{ $_ := set $bound $name (toString $amount) }}{{ end }}
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    {{- $labels | nindent 4 }}
    {{- if and $jobs.queue (not $campaign) }}
    kueue.x-k8s.io/queue-name: {{ $jobs.queue | quote }}
    {{- end }}
  annotations:
    foldkiln/tasks-per-pod: {{ $own.runsPerPod | default 1 | quote }}
spec:
  completionMode: Indexed
  parallelism: {{ $own.podsAtOnce | default 1 }}
  backoffLimitPerIndex: 4
  ttlSecondsAfterFinished: 3600
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      # Told to stop, or cut off from the store.
      - {action: Ignore, onExitCodes: {operator: In, values: [75]}}
      - {action: FailIndex, onExitCodes: {operator: In, values: [78]}}
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
    spec:
      {{- include "foldkiln.pod" (list $root $own) | nindent 6 }}
      restartPolicy: Never
      # Time to save a checkpoint.
      terminationGracePeriodSeconds: 60
      serviceAccountName: {{ include "foldkiln.name" $root }}-worker
      {{- if and $own.gpus $jobs.gpuRuntimeClass }}
      runtimeClassName: {{ $jobs.gpuRuntimeClass | quote }}
      {{- end }}
      containers:
        - name: worker
          {{- $image := $campaign | ternary "services" (printf "%s%s" $service (empty $own.gpus | ternary "-cpu" "")) }}
          {{- include "foldkiln.container" (list $root $image) | nindent 10 }}
          args: [foldkiln.batch, {{ $own.runsAtOnce | default 1 | quote }}]
          resources: {{ toJson $resources }}
          env:
            {{- include "foldkiln.storeEnv" $root | nindent 12 }}
            {{- if $campaign }}
            {{- include "foldkiln.clientEnv" $root | nindent 12 }}
            - {name: FOLDKILN_SERVER, value: {{ include "foldkiln.address" . | quote }}}
            - {name: FOLDKILN_TARGETS_AT_ONCE, value: {{ $own.targetsAtOnce | quote }}}
            {{- end }}
            {{- if and (eq $service "training") $root.Values.ray.address }}
            - {name: RAY_ADDRESS, value: {{ $root.Values.ray.address | quote }}}
            {{- with $root.Values.ray.tokenSecret }}
            - {name: RAY_AUTH_MODE, value: token}
            {{- include "foldkiln.fromSecret" (list "RAY_AUTH_TOKEN" . "token") | nindent 12 }}
            {{- end }}
            {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: memory, mountPath: /dev/shm}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: memory, emptyDir: {medium: Memory}}
        {{- include "foldkiln.authorityVolume" $root | nindent 8 }}
{{- end }}
