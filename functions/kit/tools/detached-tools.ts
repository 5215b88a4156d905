import type { Tool } from './tool.js';

// A detached call outlives the code that handed its tool to the model, so the tool is found again by name.

type Catalog = (uid: string) => Promise<Tool[]>;

const catalogs = new Set<Catalog>();

/** Makes the tools that `load` gives a user findable. Only a catalog with a detached tool needs it. */
export function addDetachedCatalog(load: Catalog): void {
  catalogs.add(load);
}

/** One of the app's own tools, or else the detached catalog tool that the user has under this name. */
export async function findDetachedTool(
  name: string,
  registered: Tool[],
  uid: string,
): Promise<Tool | undefined> {
  const own = registered.find((tool) => tool.name === name);
  if (own) return own;
  for (const load of catalogs) {
    const tool = (await load(uid)).find((each) => each.name === name && each.definition.config.detached);
    if (tool) return tool;
  }
  return undefined;
}
