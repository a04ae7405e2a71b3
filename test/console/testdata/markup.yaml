# Every text that a page shows holds markup. The test puts a server of its own in place of ELSEWHERE.
schema: olm.package
name: marked
defaultChannel: <i>stable</i>
icon: {mediatype: image/svg+xml, base64data: ICON}
---
schema: olm.channel
package: marked
name: <i>stable</i>
entries:
  - name: <i>marked</i>.v1
    replaces: <i>older</i>
    skips: [<i>skipped</i>]
    skipRange: <i>range</i>
---
schema: olm.bundle
package: marked
name: <i>marked</i>.v1
image: <i>image</i>
relatedImages: [{image: <i>related</i>}]
properties:
  - {type: olm.package, value: {packageName: marked, version: 1.0.0}}
  - {type: olm.gvk, value: {group: <i>group</i>, version: v1, kind: <i>Kind</i>}}
  - {type: olm.gvk.required, value: {group: <i>group</i>, version: v1, kind: <i>Needed</i>}}
  - {type: olm.package.required, value: {packageName: <i>needed</i>, versionRange: ">=1.0.0"}}
  - type: olm.csv.metadata
    value:
      displayName: <i>Marked</i><script>window.ran = true</script>
      provider: {name: '"><i>Provider</i>'}
      minKubeVersion: <i>1.30</i>
      annotations:
        description: <img src="ELSEWHERE/summary" onerror="window.ran = true"><i>Summary</i>
        categories: <i>Category</i>
        capabilities: <i>Capability</i>
      installModes: [{type: AllNamespaces, supported: true}]
      links:
        - {name: <i>Script</i>, url: "javascript:window.ran = true"}
        - {name: Spaced, url: " \tjava\nscript:window.ran = true"}
        - {name: 7, url: [not, text]}
        - null
      crdDescriptions:
        owned: [{name: kinds.<i>group</i>, kind: <i>Kind</i>, description: <i>An API</i>}]
      description: |
        # Heading

        **Bold**, `<i>code</i>` and <i>raw</i> &lt;i&gt;escaped&lt;/i&gt;, in the group cert-manager.io.

        <script>window.ran = true</script>
        <style>body { background: url(ELSEWHERE/style) }</style>
        <iframe src="ELSEWHERE/frame"></iframe>

        - [web](ELSEWHERE/link) and [mail](mailto:team@example.com)
        - [script](javascript:window.ran=true), [cased](JaVaScRiPt:window.ran=true), [encoded](&#106;avascript:window.ran=true)
        - [data](data:text/html,x), [picture](data:image/png;base64,AAAA), [relative](../metrics), [fragment](#/query), [app](vscode://x)
        - ![remote](ELSEWHERE/image.png) and [![badge](ELSEWHERE/badge.svg)](ELSEWHERE/build)

        | Left | Right |
        |:-----|------:|
        | a    | b     |
---
schema: olm.deprecations
package: marked
entries:
  - {reference: {schema: olm.package}, message: <i>Package notice</i>}
  - {reference: {schema: olm.channel, name: <i>stable</i>}, message: <i>Channel notice</i>}
  - {reference: {schema: olm.bundle, name: <i>marked</i>.v1}, message: <i>Bundle notice</i>}
---
# A name that no URL takes as it is, an icon that is no image, and a channel whose bundle is missing.
schema: olm.package
name: <i>a/b?c#d%</i>
defaultChannel: stable
icon: {mediatype: image/png, base64data: bm90IGFuIGltYWdl}
---
schema: olm.channel
package: <i>a/b?c#d%</i>
name: stable
entries: [{name: <i>absent</i>}]
---
schema: olm.package
name: bare
