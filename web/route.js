// What the page shows is in the address, so that links and the back button work.

export const linkTo = (name) => `#${new URLSearchParams({ view: name })}`;

export function currentRoute() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return { isSql: fields.has("sql"), name: fields.get("view") };
}
