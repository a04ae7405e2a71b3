apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: beacons.uptime.example.com
spec:
  group: uptime.example.com
  scope: Namespaced
  names: {kind: Beacon, listKind: BeaconList, plural: beacons, singular: beacon}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: URL, type: string, jsonPath: .spec.url}
        - {name: Up, type: boolean, jsonPath: .status.up}
      schema:
        openAPIV3Schema:
          description: Beacon checks that a URL answers.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [url]
              properties:
                url:
                  description: The address to check.
                  type: string
                intervalSeconds:
                  description: The time between two checks.
                  type: integer
                  minimum: 5
                  default: 60
            status:
              type: object
              properties:
                up:
                  description: Whether the last check passed.
                  type: boolean
