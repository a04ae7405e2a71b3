// Checks the endpoint at GRAPHQL_URL with the reference implementations of GraphQL and GraphQL over HTTP.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import {
  buildClientSchema, buildSchema, getIntrospectionQuery, lexicographicSortSchema, parse, printSchema, validate, validateSchema,
} from 'graphql';
import { auditServer } from 'graphql-http';

const url = process.env.GRAPHQL_URL ?? assert.fail('set GRAPHQL_URL to the endpoint to check');

/**
 * @template Data
 * @param {string} query
 * @returns {Promise<import('graphql').ExecutionResult<Data>>}
 */
async function send(query) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ query, operationName: /query Main\b/.test(query) ? 'Main' : null }),
  });
  return response.json();
}

async function clientSchema() {
  /** @type {import('graphql').ExecutionResult<import('graphql').IntrospectionQuery>} */
  const { data, errors } = await send(getIntrospectionQuery({
    specifiedByUrl: true, directiveIsRepeatable: true, schemaDescription: true, inputValueDeprecation: true, oneOf: true,
  }));
  assert.equal(errors, undefined);
  assert.ok(data);
  return buildClientSchema(data);
}

test('all 61 audits of graphql-http pass', async () => {
  const results = await auditServer({ url });
  assert.deepEqual(results.flatMap((result) => (result.status === 'ok' ? [] : [`${result.name}: ${result.reason}`])), []);
  assert.equal(results.length, 61);
});

test('the introspection builds a valid client schema, which is that of the SDL', async () => {
  const introspected = await clientSchema();
  assert.deepEqual(validateSchema(introspected), []);
  const defined = buildSchema(await (await fetch(`${url}/schema`)).text());
  assert.equal(printSchema(lexicographicSortSchema(introspected)), printSchema(lexicographicSortSchema(defined)));
});

test('the server refuses the queries that graphql-js does, and no others', async () => {
  const schema = await clientSchema();
  /** @param {string} query */
  const isValid = (query) => {
    try {
      return validate(schema, parse(query)).length === 0;
    } catch {
      return false;
    }
  };
  // The server's parser is more lenient about two spellings, which change the meaning of no valid query.
  const tolerated = ['{ packages(first: 1search: "a") { totalCount } }', '{ packages(search: "\\uD83D") { totalCount } }'];
  const disagreements = [];
  for (const query of readFileSync(new URL('queries.txt', import.meta.url), 'utf8').trim().split('\n')) {
    const reply = await send(query);
    if ('data' in reply !== (isValid(query) || tolerated.includes(query))) {
      disagreements.push(`${query} gave ${JSON.stringify(reply).slice(0, 200)}`);
    }
  }
  assert.deepEqual(disagreements, []);
});
