// Builds elements. Strings become text nodes, so a user's text is never read as markup.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child !== null));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// These two leave alone what has not changed, so that polling spoils no selection, focus or click.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setChildren(parent, children) {
  children.forEach((child, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.append(child);
    else if (old.nodeName !== child.nodeName || child.nodeType === Node.TEXT_NODE) {
      if (!old.isEqualNode(child)) old.replaceWith(child);
    } else if (!old.isEqualNode(child)) {
      for (const name of old.getAttributeNames()) if (!child.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of child.attributes) old.setAttribute(name, value);
      setChildren(old, [...child.childNodes]);
    }
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

// Hides the element if there is no message.
export function setMessage(element, message) {
  setText(element, message ?? "");
  element.hidden = !message;
}

// A column is {title, isNumber}, and a row is a list of cells' contents.
export function table(columns, rows) {
  const cell = (tag, content, at) => html(tag, columns[at].isNumber ? { class: "number" } : {}, content);
  const head = html("thead", {}, html("tr", {}, columns.map(({ title }, at) => cell("th", title, at))));
  const body = rows.map((row) => html("tr", {}, row.map((content, at) => cell("td", content, at))));
  return html("div", { class: "table" }, html("table", {}, head, html("tbody", {}, body)));
}
