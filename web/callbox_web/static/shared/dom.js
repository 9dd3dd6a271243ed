// Element lookup and creation. Strings are always inserted as text nodes, never as HTML.

/**
 * Return the element that matches `selector`. Throw if it is missing or is not an instance of `elementClass`.
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} elementClass
 * @returns {T}
 */
export function findElement(root, selector, elementClass) {
  const element = root.querySelector(selector);
  if (!(element instanceof elementClass)) throw new Error(`No ${elementClass.name} matches the selector ${selector}.`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
