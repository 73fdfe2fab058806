{{- /* An upgrade with --reuse-values lacks `sinks` and `extraEnv`, so everything here allows for their absence. */ -}}

{{- /* The file of `--sinks`. It fails on the faults that the schema cannot find. */ -}}
{{- define "rolloutwatch.sinksFile" -}}
{{- $names := list -}}
{{- range $index, $sink := .Values.sinks -}}
  {{- if has $sink.name $names -}}
    {{- fail (printf "sinks[%d]: another sink is named %s too" $index $sink.name) -}}
  {{- end -}}
  {{- $names = append $names $sink.name -}}
  {{- if eq (hasKey $sink "url") (hasKey $sink "urlFile") -}}
    {{- fail (printf "sinks[%d]: give exactly one of url and urlFile" $index) -}}
  {{- end -}}
  {{- /* A pattern in the schema would print the URL, which may be secret. */ -}}
  {{- if and (hasKey $sink "url") (not (include "rolloutwatch.urlPort" $sink.url)) -}}
    {{- fail (printf "sinks[%d].url must be an http or https URL" $index) -}}
  {{- end -}}
{{- end -}}
{{- toYaml .Values.sinks -}}
{{- end -}}

{{- /* The port of an http or https URL, or nothing for any other text. Helm's urlParse would print a URL that it refuses. */ -}}
{{- define "rolloutwatch.urlPort" -}}
{{- $pattern := `^(?i)https?://(?:[^\s/?#]*@)?(?:\[[0-9a-f:.]+\]|[^\s/?#@:\[\]]+)(?::0*([0-9]{1,5}))?(?:[/?#]\S*)?$` -}}
{{- if regexMatch $pattern . -}}
  {{- $default := ternary "443" "80" (hasPrefix "https:" (lower .)) -}}
  {{- $port := regexReplaceAll $pattern . "${1}" | default $default | atoi -}}
  {{- if and (ge $port 1) (le $port 65535) }}{{ $port }}{{ end -}}
{{- end -}}
{{- end -}}

{{- /* The keys that the values name by a path /secrets/NAME/KEY, for each NAME, in JSON. */ -}}
{{- define "rolloutwatch.secretKeys" -}}
{{- $paths := dict -}}
{{- range $index, $sink := .Values.sinks -}}
  {{- range $field, $path := pick $sink "urlFile" "signingKeyFile" -}}
    {{- $_ := set $paths (printf "sinks[%d].%s" $index $field) $path -}}
  {{- end -}}
{{- end -}}
{{- range $index, $variable := .Values.extraEnv -}}
  {{- $_ := set $paths (printf "extraEnv[%d].value" $index) ($variable.value | default "") -}}
{{- end -}}
{{- $pattern := `^/secrets/[a-z0-9]([-a-z0-9.]*[a-z0-9])?/\.?[-\w][-.\w]*$` -}}
{{- $keys := dict -}}
{{- range $field, $path := $paths -}}
  {{- if hasPrefix "/secrets/" $path -}}
    {{- if not (regexMatch $pattern $path) -}}
      {{- fail (printf "%s must have the form /secrets/NAME/KEY, with the name of a Secret and one of its keys" $field) -}}
    {{- end -}}
    {{- $secret := base (dir $path) -}}
    {{- $known := get $keys $secret | default list -}}
    {{- $_ := set $keys $secret (append $known (base $path) | uniq | sortAlpha) -}}
  {{- end -}}
{{- end -}}
{{- toJson $keys -}}
{{- end -}}

{{- /* A volume's name is a DNS label, which a Secret's name need not be. */ -}}
{{- define "rolloutwatch.secretVolumeName" -}}
secret-{{ sha256sum . | trunc 16 }}
{{- end -}}

{{- define "rolloutwatch.volumes" -}}
{{- if .Values.sinks }}
- name: sinks
  secret:
    secretName: {{ include "rolloutwatch.fullname" . }}-sinks
{{- end }}
{{- /* The default mode lets any user ID read the files. They are optional, so that a missing Secret stops no verdict. */}}
{{- range $secret, $keys := include "rolloutwatch.secretKeys" . | fromJson }}
- name: {{ include "rolloutwatch.secretVolumeName" $secret }}
  secret:
    secretName: {{ quote $secret }}
    optional: true
    items:
      {{- range $keys }}
      - key: {{ quote . }}
        path: {{ quote . }}
      {{- end }}
{{- end }}
{{- end -}}

{{- define "rolloutwatch.volumeMounts" -}}
{{- if .Values.sinks }}
- name: sinks
  mountPath: /etc/rolloutwatch
  readOnly: true
{{- end }}
{{- /* The kubelet would not update a file that is mounted with subPath. */}}
{{- range $secret, $_ := include "rolloutwatch.secretKeys" . | fromJson }}
- name: {{ include "rolloutwatch.secretVolumeName" $secret }}
  mountPath: /secrets/{{ $secret }}
  readOnly: true
{{- end }}
{{- end -}}
