import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import Ajv from 'ajv';

const file = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');
const description = JSON.parse(readFileSync(file, 'utf8'));

const options = { strict: false, validateFormats: false };
const bodyAjv = new Ajv(options);
const parameterAjv = new Ajv({ ...options, coerceTypes: true });

/** Returns `node` of the OpenAPI description with every `$ref` resolved. */
function resolveReferences(node) {
  if (Array.isArray(node)) return node.map(resolveReferences);
  if (typeof node !== 'object' || node === null) return node;
  if (node.$ref) {
    const [, , kind, name] = node.$ref.split('/');
    return resolveReferences(description.components[kind][name]);
  }
  // OpenAPI allows `nullable` beside `oneOf`; Ajv requires it beside `type`.
  const { nullable, ...rest } = node;
  const schema = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, resolveReferences(value)]));
  return nullable ? { anyOf: [schema, { type: 'null' }] } : schema;
}

/** Unknown fields are rejected too: GitHub ignores them, which would hide a misspelling. */
function createValidator(ajv, schema) {
  const validate = ajv.compile({ ...schema, additionalProperties: false });
  return (value) => (validate(value) ? [] : [JSON.stringify(validate.errors)]);
}

const routes = Object.entries(description.paths)
  .flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      method: method.toUpperCase(),
      pattern: new RegExp(`^${path.replace(/{([^}]+)}/g, (_, name) => `(?<${name.replaceAll('-', '_')}>[^/]+)`)}$`),
      variables: path.split('{').length,
      operation,
    })),
  )
  .sort((a, b) => a.variables - b.variables);

function compile({ parameters = [], requestBody }) {
  const resolvedParameters = resolveReferences(parameters);
  return {
    parameters: createValidator(parameterAjv, {
      properties: Object.fromEntries(resolvedParameters.map(({ name, schema }) => [name, schema])),
      required: resolvedParameters.filter(({ required }) => required).map(({ name }) => name),
    }),
    body: createValidator(bodyAjv, resolveReferences(requestBody?.content['application/json'].schema ?? {})),
  };
}

/** Validates a request against GitHub's OpenAPI description. Returns its operation ID, typed parameters and errors. */
export function describeRequest(method, url, body) {
  const route = routes.find((candidate) => candidate.method === method && candidate.pattern.test(url.pathname));
  if (!route) return { operation: 'unknown', parameters: {}, faults: ['no such operation'] };
  route.check ??= compile(route.operation);
  const pathParameters = Object.entries(route.pattern.exec(url.pathname).groups ?? {});
  const parameters = Object.fromEntries([
    ...pathParameters.map(([name, value]) => [name, decodeURIComponent(value)]),
    ...url.searchParams,
  ]);
  const errors = [...route.check.parameters(parameters), ...route.check.body(body ?? {})];
  return { operation: route.operation.operationId, parameters, faults: errors };
}
