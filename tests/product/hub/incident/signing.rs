//! The hub's key and its signatures.

use headwater_protocol::api::*;
use headwater_skill::signature::{PublicKey, Signature};
use serde_json::{Value, json};

use super::with_two_teams;
use crate::hub::clients::script;
use crate::hub::desk::{DATA, Desk, desk, serve};
use crate::hub::steps::{page, with_versions, yank};
use crate::program::{assert_has, files_in};

const VERSION: &str = "/skills/github/a/versions/1.0.0";

#[tokio::test]
async fn a_new_key_signs_every_version_anew_and_no_archive_changes() {
    let mut world = with_versions(&["First"]).await;
    let mut guest = world.visitor();
    let signature = format!("{VERSION}/skill.sig");
    let zip = guest.get(&format!("{VERSION}/skill.zip")).await.body;
    let keys = |pem: String| PublicKey::parse_all(&pem).unwrap();
    let old_key = keys(page(&guest, "/signing-key.pem").await);
    let old = page(&guest, &signature).await;
    let signed = Signature::parse(&old).unwrap().verify(&old_key).unwrap();
    assert_eq!(signed.name, "@github/a@1.0.0");

    // Another process has the same key.
    world.restart().await;
    guest = world.visitor();
    assert_eq!(page(&guest, &signature).await, old);

    let request = RotateKey {
        reason: None,
        replaces: Some(old_key[0].fingerprint()),
    };
    let all = world.client.rotate_key(&request).await.unwrap();
    assert_has(world.client.rotate_key(&request).await, "replaced already");
    assert!(all[0].retired_at.is_none() && all[1].retired_at.is_some());
    let new = page(&guest, &signature).await;
    let new_key = keys(page(&guest, "/signing-key.pem").await);
    assert!(Signature::parse(&new).unwrap().verify(&new_key).is_ok());
    assert!(Signature::parse(&new).unwrap().verify(&old_key).is_err());
    assert_eq!(guest.get(&format!("{VERSION}/skill.zip")).await.body, zip);

    yank(&world, "1.0.0").await;
    assert_ne!(guest.get(&signature).await.status, 200);
}

#[tokio::test]
async fn an_inquiry_tells_a_stranger_nothing_of_a_teams_skills() {
    let world = with_two_teams().await;
    let name = "@team/a".parse().unwrap();
    let skill = world.client.skill(&name).await.unwrap().skill;
    let inquiry = json!({
        "versions": [{ "skill": "@team/a@1.0.0", "archive": skill.archive_digest }],
        "contents": [skill.content_hash],
        "signatures": true,
    });

    let reply = world.visitor().post("standing", &inquiry).await;
    assert_eq!(reply.json()["versions"], json!([null]));
    assert!(reply.text().contains("one/s") && !reply.text().contains("two/s"));
    let member = world.user("member", Some(("team", Role::Member))).await;
    let reply = member.post("standing", &inquiry).await.json();
    assert!(reply["versions"][0]["signature"].is_string());
}

#[test]
fn a_backup_has_the_key_and_a_rotation_erases_the_old_secret() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let key = shell.ok("key show");
    shell.ok("backup copy");
    let other = crate::hub::desk::desk();
    other
        .shell
        .ok(&format!("restore {}", shell.path("copy").display()));
    assert_eq!(other.shell.ok("key show"), key);

    let rows = shell.read("copy/tables/signing_keys.jsonl");
    let row: Value = serde_json::from_str(rows.lines().last().unwrap()).unwrap();
    let secret = row["secret"].as_str().unwrap();
    for line in ["key show --json", "config list", "audit", "status --json"] {
        assert!(!shell.ok(line).contains(secret), "{line}");
    }

    assert_ne!(shell.ok("key rotate"), key);
    shell.ok("backup later");
    let folders = [DATA, "later"].map(|folder| files_in(&shell.path(folder)));
    for (path, (_, bytes)) in folders.into_iter().flatten() {
        assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{path}");
    }
}

#[test]
#[ignore = "needs `model_signing` and `cosign` on PATH"]
fn other_verifiers_accept_a_signature_and_one_refuses_a_changed_file() {
    let desk @ Desk { shell, repo, .. } = &desk();
    // Their order by path components is not their order as text.
    for path in [
        "a/x",
        "a-b/x",
        "a.md",
        "odd 名",
        ".gitignore",
        ".github/x",
        "skill.oms.sig",
    ] {
        repo.file(format!("skills/pdf/{path}"), path);
    }
    desk.publish("First");
    let (_hub, laptop) = serve(shell, "--no-worker");
    laptop.ok("install @github/pdf --dir skills");
    let hub = [("HUB", &*laptop.variables["HEADWATER_HUB"])];
    let run = |text: &str| script(&laptop, &hub, text);
    run(
        "curl -sfO $HUB/signing-key.pem; curl -sfO $HUB/skills/github/pdf/versions/1.0.0/skill.sig",
    )
    .unwrap();

    let model_signing =
        "model_signing verify key skills/pdf --signature skill.sig --public_key signing-key.pem";
    assert_has(run(model_signing).unwrap(), "succeeded");
    let cosign = r#"
        digest=$(python3 -c 'import base64, json
payload = json.load(open("skill.sig"))["dsseEnvelope"]["payload"]
print(json.loads(base64.b64decode(payload))["subject"][0]["digest"]["sha256"])')
        cosign verify-blob-attestation --key signing-key.pem --bundle skill.sig \
            --insecure-ignore-tlog --type https://model_signing/signature/v1.0 \
            --digest $digest --digestAlg sha256"#;
    assert_has(run(cosign).unwrap(), "Verified OK");

    laptop.write("skills/pdf/a.md", "changed");
    assert_has(run(model_signing).unwrap_err(), "a.md");
    laptop.ok("install --force");
    run(model_signing).unwrap();
    laptop.write("signing-key.pem", shell.ok("key rotate"));
    assert!(run(model_signing).is_err() && run(cosign).is_err());
}
