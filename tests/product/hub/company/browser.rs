//! Single sign-on in a real browser, against a real provider.

use crate::hub::desk::desk;
use crate::hub::pages::browse;

#[test]
#[ignore = "needs Chromium on PATH, and playwright-core and oidc-provider on NODE_PATH"]
fn people_sign_in_through_a_real_provider_and_no_wrong_reply_does() {
    for part in ["groups", "wrong-replies", "linking", "login"] {
        let mut desk = desk();
        desk.shell.ok("sync acme/tea --namespace platform");
        desk.publish("Ours");
        let secret = ("HEADWATER_OIDC_CLIENT_SECRET", "only for tests: +/%".into());
        desk.shell.variables.extend([secret]);
        let mut hub = desk.shell.start("serve --listen 127.0.0.1:0 --json");
        browse("sign_on.cjs", part, &hub.json());
    }
}
