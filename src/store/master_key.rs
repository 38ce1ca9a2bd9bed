//! The master key: where it comes from, and what it wraps.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};

use super::error::{Result, StoreError};
use super::files;
use crate::config::StorePolicy;
use crate::domain::{OwnerId, TenantId};
use crate::privacy::{Key, KeyError};

const MIN_SECRET_LENGTH: usize = 32;
const HASHING_KEY_ASSOCIATED_DATA: &[u8] = b"hashing key";

pub(super) enum KeySource {
    Variable(Key),
    File(PathBuf),
}

/// The master key, proven to be this store's, and the hashing key that it wraps.
#[derive(Clone)]
pub(super) struct StoreKeys {
    pub(super) master: Key,
    pub(super) hashing: Key,
    /// The hashing key as it is stored. It changes when the master key does.
    pub(super) wrapped_hashing: Vec<u8>,
}

impl KeySource {
    pub(super) fn new(policy: &StorePolicy, secret: Option<SecretString>) -> Result<Self> {
        match secret {
            Some(secret) => key_from_secret(&secret).map(Self::Variable),
            None if policy.url.is_some() => Err(StoreError::KeyRequired),
            None => Ok(Self::File(policy.dir.join("master.key"))),
        }
    }

    /// The keys for a new store. Call it under the write lock, so that only one process makes the file.
    pub(super) fn create_keys(&self) -> Result<StoreKeys> {
        let master = match self {
            Self::Variable(key) => key.clone(),
            Self::File(path) => read(path)?.map_or_else(|| create(path), Ok)?,
        };
        StoreKeys::new(master, Key::random()?)
    }

    pub(super) fn unlock(&self, wrapped_hashing: &[u8]) -> Result<StoreKeys> {
        let try_key = |master: Key| {
            let hashing = master.unwrap_key(HASHING_KEY_ASSOCIATED_DATA, wrapped_hashing).ok()?;
            Some(StoreKeys { master, hashing, wrapped_hashing: wrapped_hashing.to_vec() })
        };
        let path = match self {
            Self::Variable(key) => {
                return try_key(key.clone()).ok_or(StoreError::WrongKey { origin: "TERSA_KEY".into() });
            }
            Self::File(path) => path,
        };
        // A rotation that stopped after its transaction left the key in force in the pending file.
        if let Some(keys) = read(&pending_file(path)).ok().flatten().and_then(try_key) {
            adopt_pending(path)?;
            return Ok(keys);
        }
        let master = read(path)?.ok_or_else(|| StoreError::MissingKey { file: path.clone() })?;
        try_key(master).ok_or_else(|| StoreError::WrongKey { origin: path.display().to_string() })
    }

    /// The key to rotate to. A new file waits beside the old one until [`Self::finish_rotation`].
    pub(super) fn next_key(&self) -> Result<Key> {
        match self {
            Self::Variable(key) => Ok(key.clone()),
            Self::File(path) => create(&pending_file(path)),
        }
    }

    pub(super) fn finish_rotation(&self, old: &Self) -> Result<()> {
        match (self, old) {
            (Self::File(path), _) => adopt_pending(path),
            (Self::Variable(_), Self::File(path)) => std::fs::remove_file(path).map_err(StoreError::file(path)),
            (Self::Variable(_), Self::Variable(_)) => Ok(()),
        }
    }
}

impl StoreKeys {
    pub(super) fn new(master: Key, hashing: Key) -> Result<Self> {
        let wrapped_hashing = master.wrap(HASHING_KEY_ASSOCIATED_DATA, &hashing)?;
        Ok(Self { master, hashing, wrapped_hashing })
    }

    pub(super) fn wrap(&self, tenant: TenantId, owner: OwnerId, key: &Key) -> Result<Vec<u8>> {
        Ok(self.master.wrap(&associated_data(tenant, owner.0), key)?)
    }

    pub(super) fn owner_key(&self, tenant: TenantId, owner: OwnerId, wrapped: &[u8]) -> Result<Key> {
        Ok(self.master.unwrap_key(&associated_data(tenant, owner.0), wrapped)?)
    }

    /// Unseals an owner's name with its `wrapped` key.
    pub(super) fn owner_name(&self, tenant: TenantId, owner: OwnerId, wrapped: &[u8], sealed: &[u8]) -> Result<String> {
        Ok(self.owner_key(tenant, owner, wrapped)?.open(&associated_data(tenant, owner.0), sealed)?)
    }
}

/// The associated data that binds sealed bytes to their row.
pub(super) fn associated_data(tenant: TenantId, id: [u8; 16]) -> [u8; 32] {
    let mut data = [0; 32];
    data[..16].copy_from_slice(&tenant.0);
    data[16..].copy_from_slice(&id);
    data
}

fn key_from_secret(secret: &SecretString) -> Result<Key> {
    // Secret files and variables often end in a line break.
    let secret = secret.expose_secret().trim();
    if secret.len() < MIN_SECRET_LENGTH {
        return Err(StoreError::ShortKey { minimum: MIN_SECRET_LENGTH });
    }
    Ok(Key::from_secret(secret))
}

fn pending_file(path: &Path) -> PathBuf {
    path.with_added_extension("new")
}

fn adopt_pending(path: &Path) -> Result<()> {
    match files::rename(&pending_file(path), path) {
        // Another process got there first.
        Err(StoreError::File { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

fn read(path: &Path) -> Result<Option<Key>> {
    match std::fs::read_to_string(path) {
        Ok(secret) => match key_from_secret(&secret.into()) {
            Ok(key) => Ok(Some(key)),
            Err(_) => Err(StoreError::WrongKey { origin: path.display().to_string() }),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(StoreError::file(path)(error)),
    }
}

fn create(path: &Path) -> Result<Key> {
    let mut bytes = secrecy::zeroize::Zeroizing::new([0; 32]);
    getrandom::fill(bytes.as_mut_slice()).map_err(|_| KeyError::NoRandomness)?;
    let secret = SecretString::from(hex::encode(bytes.as_slice()));
    files::write_private(path, secret.expose_secret())?;
    key_from_secret(&secret)
}
