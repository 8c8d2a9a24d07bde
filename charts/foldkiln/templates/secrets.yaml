{{- /* Whatever the cluster already holds is kept. Tools that only render, such as Argo CD, need existingSecrets. */}}
{{- $name := include "foldkiln.name" . }}
{{- $held := dict }}
{{- range list "token" "store" "tls" "authority" }}
{{- $_ := set $held . ((lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" $name .)).data | default dict) }}
{{- end }}

{{- $secrets := dict }}
{{- if not .Values.existingSecrets.token }}
{{- $_ := set $secrets "token" ($held.token | default (dict "token" (randAlphaNum 43 | b64enc))) }}
{{- end }}
{{- if and .Values.minio.enabled (not .Values.existingSecrets.store) }}
{{- $_ := set $secrets "store" ($held.store | default (dict "accessKey" (randAlphaNum 20 | b64enc) "secretKey" (randAlphaNum 40 | b64enc))) }}
{{- end }}
{{- if not .Values.existingSecrets.tls }}
{{- $authority := $held.authority }}
{{- if not $authority }}
{{- $new := genCA $name 3650 }}
{{- $authority = dict "ca.crt" ($new.Cert | b64enc) "ca.key" ($new.Key | b64enc) }}
{{- end }}
{{- $hosts := concat (list (printf "*.%s.svc" .Release.Namespace) (printf "%s-campaign" $name) (printf "%s-campaign.%s" $name .Release.Namespace) (printf "*.%s.svc.cluster.local" .Release.Namespace) "localhost") .Values.access.hosts }}
{{- $addresses := append .Values.access.addresses "127.0.0.1" }}
{{- $names := concat $hosts $addresses | join "," | b64enc }}
{{- $tls := $held.tls }}
{{- if or (ne (get $tls "names") $names) (ne (get $tls "ca.crt") (get $authority "ca.crt")) }}
{{- $new := genSignedCert (printf "%s-campaign" $name) $addresses $hosts 3650 (buildCustomCert (get $authority "ca.crt") (get $authority "ca.key")) }}
{{- $tls = dict "tls.crt" ($new.Cert | b64enc) "tls.key" ($new.Key | b64enc) "ca.crt" (get $authority "ca.crt") "names" $names }}
{{- end }}
{{- $_ := set $secrets "authority" $authority }}
{{- $_ := set $secrets "tls" $tls }}
{{- end }}

{{- range $kind, $data := $secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "foldkiln.metadata" (list $ $kind) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
data: {{ toJson $data }}
{{- end }}
