/** @file Finds and creates DOM elements. */

/**
 * Return the element with `id`, which must exist and be an instance of `type` if that is given.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function getElement(id, type) {
  const element = document.getElementById(id);
  if (!element || (type && !(element instanceof type))) {
    throw new TypeError(`The page has no ${type?.name ?? "element"} with the ID "${id}".`);
  }
  return /** @type {T} */ (element);
}

/**
 * Return a new `tag` element with `properties` and `children`.
 *
 * Strings among `children` become text nodes, so the user's text is never parsed as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  const { dataset, ...writableProperties } = properties;
  Object.assign(element, writableProperties);
  Object.assign(element.dataset, dataset);
  element.append(...children);
  return element;
}

/**
 * Return the closest ancestor of the target of `event` that matches `selector`, or null.
 * The target itself counts as an ancestor.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function findClosestTarget({ target }, selector) {
  return target instanceof Element ? target.closest(selector) : null;
}

/**
 * Return the JSON data that the server embedded in the page.
 * @returns {unknown}
 */
export function readPageData() {
  return JSON.parse(getElement("page-data").textContent);
}
