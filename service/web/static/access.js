import { hasToken, keepToken, request } from "./api.js";
import { h, note } from "./dom.js";
import { ask, card, field, form } from "./forms.js";
import { refresh } from "./session.js";

function tokenField(label) {
  const attributes = { type: "password", name: "token", required: true, autocomplete: "off" };
  return field(label, h("input", attributes), "It is kept in this tab until you close it.");
}

async function signIn(token, roles) {
  const { role } = await request("GET", "v1/access", undefined, { token: token.trim() });
  if (!roles.includes(role)) throw new Error("The server does not accept that token here.");
  keepToken(token.trim());
  refresh();
}

function refusal({ isRefused }) {
  return isRefused && h("p.reason", "The server no longer accepts your token. Sign in again.");
}

/** All that the page can show when the server wants a token even for reading. */
export function tokenPage(session) {
  return card(
    "This server needs a token",
    refusal(session),
    form(
      ({ token }) => signIn(token, ["client", "admin"]),
      tokenField("API token or admin token"),
      h("div.buttons", h("button.primary", "Sign in")),
    ),
  );
}

export function askForAdminToken(session) {
  if (session.access.admin_enabled) {
    const submit = ({ token }) => signIn(token, ["admin"]);
    ask(
      { title: "Sign in as admin", action: "Sign in", submit },
      refusal(session),
      tokenField("Admin token"),
    );
  } else {
    const setting = h("code", "TOPICTREE_ADMIN_TOKEN");
    ask(
      { title: "Admin is off" },
      note("To edit and retrain here, set ", setting, " and start the server again."),
    );
  }
}

export function signInButton(session) {
  return h("button.primary", { onclick: () => askForAdminToken(session) }, "Sign in as admin");
}

export function accessButtons(session) {
  const signOut = () => {
    keepToken(null);
    refresh();
  };
  return [
    session.access.role === "client" &&
      h("button", { onclick: () => askForAdminToken(session) }, "Admin"),
    session.access.role !== "none" && hasToken() && h("button", { onclick: signOut }, "Sign out"),
  ];
}
