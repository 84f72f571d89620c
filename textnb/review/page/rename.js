import { byId, onSubmit } from "./dom.js";
import { call } from "./server.js";

const dialog = byId("renaming");

/** Gives whether the label was renamed. */
export async function askNewName(old) {
  byId("new-name").value = old;
  dialog.returnValue = "";
  dialog.showModal();
  byId("new-name").select();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "rename" && !(await call("rename", { old, new: byId("new-name").value })).problem;
}

onSubmit("rename-form", () => dialog.close("rename"));
byId("cancel").addEventListener("click", () => dialog.close());
