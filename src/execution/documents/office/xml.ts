import type { XmlElement } from '@rgrove/parse-xml';

// Names are compared without their namespace prefix, because each writer chooses its own prefixes.
const removePrefix = (name: string) => name.slice(name.indexOf(':') + 1);

export const getName = ({ name }: XmlElement) => removePrefix(name);

export const getAttribute = (element: XmlElement | undefined, name: string) =>
  Object.entries(element?.attributes ?? {}).find(([key]) => removePrefix(key) === name)?.[1];

/** The `r:id` attribute. A slide's entry also has an unprefixed `id`. */
export const getRelationshipId = (element: XmlElement) =>
  Object.entries(element.attributes).find(([key]) => key.endsWith(':id'))?.[1];

/** The child elements, except a `Fallback`, which repeats the content of its sibling for older applications. */
export const getChildren = (element: XmlElement | undefined) =>
  (element?.children ?? []).filter(
    (child): child is XmlElement => child.type === 'element' && getName(child as XmlElement) !== 'Fallback',
  );

/** Follows `names` from child to child. */
export const findChild = (element: XmlElement | undefined, ...names: string[]) =>
  names.reduce((parent, name) => getChildren(parent).find((child) => getName(child) === name), element);

/** The descendants with one of `names`, in document order. It does not search inside a match. */
export const findElements = (element: XmlElement | undefined, ...names: string[]): XmlElement[] =>
  getChildren(element).flatMap((child) => (names.includes(getName(child)) ? child : findElements(child, ...names)));
