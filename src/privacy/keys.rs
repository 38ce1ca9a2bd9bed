//! Keys: sealing with XChaCha20-Poly1305, wrapping one key in another, and keyed hashes.

use std::fmt;

use chacha20poly1305::aead::{Aead, AeadInOut, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use secrecy::zeroize::Zeroizing;
use serde::Serialize;
use serde::de::DeserializeOwned;

const NONCE_BYTES: usize = 24;
const TAG_BYTES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("the system has no source of randomness")]
    NoRandomness,
    #[error("the data was sealed with another key, or is damaged")]
    WrongKey,
    // No cause: serde's messages quote the data.
    #[error("a sealed record has an unexpected shape")]
    Shape,
}

/// A 256-bit key. Each `place` names where the sealed bytes belong, so that they open nowhere else.
#[derive(Clone)]
pub struct Key(Zeroizing<[u8; 32]>);

impl Key {
    pub fn random() -> Result<Self, KeyError> {
        let mut bytes = Zeroizing::new([0; 32]);
        getrandom::fill(bytes.as_mut_slice()).map_err(|_| KeyError::NoRandomness)?;
        Ok(Self(bytes))
    }

    /// The key that a long random secret stands for.
    pub fn from_secret(secret: &str) -> Self {
        Self(Zeroizing::new(blake3::derive_key("tersa master key 1", secret.as_bytes())))
    }

    pub fn seal<T: Serialize + ?Sized>(&self, place: &[u8], value: &T) -> Result<Vec<u8>, KeyError> {
        self.seal_json(place, &serde_json::to_vec(value).map_err(|_| KeyError::Shape)?)
    }

    /// Seals a value that was serialised earlier.
    pub fn seal_json(&self, place: &[u8], json: &[u8]) -> Result<Vec<u8>, KeyError> {
        self.encrypt(place, json)
    }

    pub fn open<T: DeserializeOwned>(&self, place: &[u8], sealed: &[u8]) -> Result<T, KeyError> {
        let json = self.decrypt(place, sealed)?;
        super::redacted::while_unsealing(|| serde_json::from_slice(&json)).map_err(|_| KeyError::Shape)
    }

    pub fn wrap(&self, place: &[u8], key: &Key) -> Result<Vec<u8>, KeyError> {
        self.encrypt(place, key.0.as_slice())
    }

    pub fn unwrap_key(&self, place: &[u8], wrapped: &[u8]) -> Result<Key, KeyError> {
        let bytes = Zeroizing::new(self.decrypt(place, wrapped)?);
        Ok(Self(Zeroizing::new(bytes.as_slice().try_into().map_err(|_| KeyError::Shape)?)))
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new((&*self.0).into())
    }

    fn encrypt(&self, aad: &[u8], msg: &[u8]) -> Result<Vec<u8>, KeyError> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(|_| KeyError::NoRandomness)?;
        let mut sealed = Vec::with_capacity(msg.len() + TAG_BYTES + NONCE_BYTES);
        sealed.extend_from_slice(msg);
        self.cipher().encrypt_in_place(&XNonce::from(nonce), aad, &mut sealed).map_err(|_| KeyError::Shape)?;
        sealed.extend(nonce);
        Ok(sealed)
    }

    fn decrypt(&self, aad: &[u8], sealed: &[u8]) -> Result<Vec<u8>, KeyError> {
        let (msg, nonce) = sealed.split_last_chunk::<NONCE_BYTES>().ok_or(KeyError::WrongKey)?;
        self.cipher().decrypt(&XNonce::from(*nonce), Payload { msg, aad }).map_err(|_| KeyError::WrongKey)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(…)")
    }
}

/// Makes ids and labels that say nothing to someone without the hashing key.
#[derive(Debug, Clone)]
pub struct Hasher(Key);

impl Hasher {
    pub fn new(key: Key) -> Self {
        Self(key)
    }

    /// Hashes a list of parts. Different lists give different hashes, even where their concatenations are equal.
    pub fn hash(&self, purpose: &str, parts: &[&[u8]]) -> [u8; 16] {
        let mut hasher = blake3::Hasher::new_keyed(&self.0.0);
        for part in [purpose.as_bytes()].iter().chain(parts) {
            hasher.update(&(part.len() as u32).to_le_bytes()).update(part);
        }
        let mut id = [0; 16];
        id.copy_from_slice(&hasher.finalize().as_bytes()[..16]);
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sealed_bytes_open_only_with_their_key_and_in_their_place() {
        let key = Key::random().unwrap();
        let sealed = key.seal(b"here", "a sentence").unwrap();
        assert_eq!(key.open::<String>(b"here", &sealed).unwrap(), "a sentence");
        assert!(key.open::<String>(b"there", &sealed).is_err());
        assert!(Key::random().unwrap().open::<String>(b"here", &sealed).is_err());
        assert!(key.open::<String>(b"here", b"short").is_err());
    }

    #[test]
    fn the_boundaries_between_parts_count() {
        let hasher = Hasher::new(Key::from_secret("s"));
        assert_ne!(hasher.hash("p", &[b"ab", b"c"]), hasher.hash("p", &[b"a", b"bc"]));
    }
}
