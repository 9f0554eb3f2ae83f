//! Keys for ECDSA on the curve P-256.

use std::fmt;

use headwater_core::{Digest, Secret};
use p256::ecdsa::signature::{Signer, Verifier};
use p256::ecdsa::{DerSignature, SigningKey, VerifyingKey};
use p256::elliptic_curve::Generate;
use p256::pkcs8::{DecodePublicKey, EncodePublicKey, LineEnding};

const PEM_START: &str = "-----BEGIN PUBLIC KEY-----";
const PEM_END: &str = "-----END PUBLIC KEY-----";

/// What a hub signs with.
pub struct SecretKey {
    key: SigningKey,
    public: PublicKey,
}

/// What anyone checks with. It is displayed as PEM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    key: VerifyingKey,
    pem: String,
}

/// Text that was given as a key, and is none.
#[derive(Debug, thiserror::Error)]
#[error("it holds no P-256 key in PEM, or a damaged one")]
pub struct InvalidKey;

impl SecretKey {
    pub fn generate() -> Self {
        Self::new(SigningKey::generate())
    }

    /// Reads what [`Self::to_secret`] wrote.
    pub fn from_secret(hex: &Secret) -> Result<Self, InvalidKey> {
        let bytes = const_hex::decode(hex.expose()).or(Err(InvalidKey))?;
        let key = SigningKey::from_slice(&bytes).or(Err(InvalidKey))?;
        Ok(Self::new(key))
    }

    fn new(key: SigningKey) -> Self {
        Self {
            public: PublicKey::new(*key.verifying_key()),
            key,
        }
    }

    pub fn to_secret(&self) -> Secret {
        const_hex::encode(self.key.to_bytes()).into()
    }

    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    pub(super) fn sign(&self, message: &[u8]) -> Box<[u8]> {
        let signature: DerSignature = self.key.sign(message);
        signature.to_bytes()
    }
}

impl PublicKey {
    fn new(key: VerifyingKey) -> Self {
        // A point of the curve always has an encoding.
        let pem = key.to_public_key_pem(LineEnding::LF).unwrap_or_default();
        Self { key, pem }
    }

    /// Every key in a text, and at least one. Line breaks do not matter, as a variable in CI
    /// often loses or indents them.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, InvalidKey> {
        let parse = |block: &str| {
            let (body, _) = block.split_once(PEM_END).ok_or(InvalidKey)?;
            let lines = Vec::from_iter(body.split_whitespace()).join("\n");
            let pem = format!("{PEM_START}\n{lines}\n{PEM_END}\n");
            let key = VerifyingKey::from_public_key_pem(&pem).or(Err(InvalidKey))?;
            Ok(Self::new(key))
        };
        let blocks = text.split(PEM_START).skip(1);
        let keys: Vec<Self> = blocks.map(parse).collect::<Result<_, _>>()?;
        if keys.is_empty() {
            return Err(InvalidKey);
        }
        Ok(keys)
    }

    /// The hash of its PEM, by which a signature names it.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(&self.pem)
    }

    pub(super) fn has_signed(&self, message: &[u8], der: &[u8]) -> bool {
        DerSignature::from_bytes(der).is_ok_and(|one| self.key.verify(message, &one).is_ok())
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pem)
    }
}
