/** Wraps `compute` so that it runs once for each object. Later calls with the same `key` ignore `args`. */
export function memoize<Key extends object, Value, Args extends unknown[]>(
  compute: (key: Key, ...args: Args) => Value,
): (key: Key, ...args: Args) => Value {
  const values = new WeakMap<Key, Value>();
  return (key, ...args) => {
    if (!values.has(key)) values.set(key, compute(key, ...args));
    return values.get(key) as Value;
  };
}
