//! A hub's word that it offers some files under a name, in the OpenSSF model signing format.
//!
//! That is a Sigstore bundle around a DSSE envelope, whose payload lists each file with its hash.

mod keys;
mod statement;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use headwater_core::Digest;
use serde::Deserialize;
use serde_json::json;

pub use self::keys::{InvalidKey, PublicKey, SecretKey};
pub use self::statement::Signed;
use crate::File;

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

/// A signature that has been read, and not yet checked.
pub struct Signature {
    /// The fingerprint of the key that it claims to be made with.
    pub key: Digest,
    payload: Vec<u8>,
    der: Vec<u8>,
}

/// Why a signature proves nothing.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unproven {
    #[error("its signature cannot be read")]
    Malformed,
    #[error("its signature was made with the key {0:.16}, which is not trusted")]
    UnknownKey(Digest),
    #[error("its signature is false")]
    False,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    verification_material: Material,
    dsse_envelope: Envelope,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Material {
    public_key: KeyHint,
}

#[derive(Deserialize)]
struct KeyHint {
    hint: Digest,
}

#[derive(Deserialize)]
struct Envelope {
    payload: String,
    signatures: [EncodedSignature; 1],
}

#[derive(Deserialize)]
struct EncodedSignature {
    sig: String,
}

/// The same key, name and files always give the same text.
pub fn sign(key: &SecretKey, name: &str, files: &[File]) -> String {
    let payload = statement::write(name, files);
    let der = key.sign(&message_of(payload.as_bytes()));
    let bundle = json!({
        "mediaType": MEDIA_TYPE,
        "verificationMaterial": {
            "publicKey": { "hint": key.public().fingerprint() },
            "tlogEntries": [],
        },
        "dsseEnvelope": {
            "payload": BASE64_STANDARD.encode(payload),
            "payloadType": PAYLOAD_TYPE,
            "signatures": [{ "sig": BASE64_STANDARD.encode(der), "keyid": "" }],
        },
    });
    format!("{bundle}\n")
}

impl Signature {
    pub fn parse(text: &str) -> Result<Self, Unproven> {
        let bundle: Bundle = serde_json::from_str(text).map_err(|_| Unproven::Malformed)?;
        let decode = |text| BASE64_STANDARD.decode(text).or(Err(Unproven::Malformed));
        let [signature] = bundle.dsse_envelope.signatures;
        Ok(Self {
            key: bundle.verification_material.public_key.hint,
            payload: decode(bundle.dsse_envelope.payload)?,
            der: decode(signature.sig)?,
        })
    }

    /// What it says, if one of the `trusted` keys made it.
    pub fn verify(&self, trusted: &[PublicKey]) -> Result<Signed, Unproven> {
        let key = trusted.iter().find(|key| key.fingerprint() == self.key);
        let key = key.ok_or(Unproven::UnknownKey(self.key))?;
        if !key.has_signed(&message_of(&self.payload), &self.der) {
            return Err(Unproven::False);
        }
        statement::read(&self.payload).ok_or(Unproven::Malformed)
    }
}

/// DSSE signs the payload together with its type.
fn message_of(payload: &[u8]) -> Vec<u8> {
    let (type_length, length) = (PAYLOAD_TYPE.len(), payload.len());
    let start = format!("DSSEv1 {type_length} {PAYLOAD_TYPE} {length} ");
    [start.as_bytes(), payload].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files() -> Vec<File> {
        let file = |path: &str| File {
            path: path.into(),
            size: 0,
            executable: false,
            sha256: Digest::of(path),
        };
        [".github/a.md", "SKILL.md", "a-b/x", "a/x"]
            .map(file)
            .into()
    }

    #[test]
    fn a_signature_gives_back_its_name_and_every_file() {
        let key = SecretKey::generate();
        let text = sign(&key, "@team/pdf@1.0.0", &files());
        assert_eq!(text, sign(&key, "@team/pdf@1.0.0", &files()));

        let trusted = [SecretKey::generate().public().clone(), key.public().clone()];
        let signed = Signature::parse(&text).unwrap().verify(&trusted).unwrap();
        assert_eq!(signed.name, "@team/pdf@1.0.0");
        assert_eq!(signed.files, files());
    }

    #[test]
    fn another_key_or_another_payload_proves_nothing() {
        let [key, other] = [SecretKey::generate(), SecretKey::generate()];
        let trusted = [key.public().clone()];
        let signed_by = |key, name| Signature::parse(&sign(key, name, &files())).unwrap();

        let mut foreign = signed_by(&other, "a");
        let unknown = Unproven::UnknownKey(other.public().fingerprint());
        assert_eq!(foreign.verify(&trusted).err(), Some(unknown));
        foreign.key = key.public().fingerprint();
        assert_eq!(foreign.verify(&trusted).err(), Some(Unproven::False));

        let mut altered = signed_by(&key, "a");
        altered.payload = signed_by(&key, "b").payload;
        assert_eq!(altered.verify(&trusted).err(), Some(Unproven::False));
    }
}
