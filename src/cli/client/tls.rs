//! Whom the client trusts, and the certificate that it shows.

use std::{error::Error, io, sync::Arc};

use http::uri::Scheme;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use kube::{Config, client::ConfigExt, config::AuthInfo};
use rustls::{
    CertificateError, ClientConfig, InconsistentKeys, RootCertStore,
    crypto::ring::sign::any_supported_type,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};

use super::error::{CredentialError, KubeconfigError, UntrustedServer};

#[derive(Clone)]
pub struct ClientCertificate(Arc<CertifiedKey>);

impl ClientCertificate {
    /// Both are in PEM form.
    pub fn new(chain: &[u8], key: Option<Vec<u8>>) -> Result<Self, CredentialError> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).flatten().collect();
        if chain.is_empty() {
            return Err(CredentialError::InvalidCertificate);
        }
        let key = key.ok_or(CredentialError::NoKey)?;
        let key = PrivateKeyDer::from_pem_slice(&key).map_err(|_| CredentialError::InvalidKey)?;
        let key = any_supported_type(&key).map_err(|_| CredentialError::InvalidKey)?;
        let certified = CertifiedKey::new(chain, key);
        // rustls cannot parse a version 1 certificate to compare its key, and then the apiserver is the judge.
        if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err(CredentialError::KeyMismatch);
        }
        Ok(Self(Arc::new(certified)))
    }
}

impl PartialEq for ClientCertificate {
    fn eq(&self, other: &Self) -> bool {
        self.0.cert == other.0.cert
    }
}

#[derive(Clone)]
pub struct Tls {
    config: ClientConfig,
    server_name: Option<ServerName<'static>>,
}

impl Tls {
    /// Takes only what concerns the server from `config`.
    pub fn new(config: &Config) -> Result<Self, KubeconfigError> {
        let mut anonymous = config.clone();
        anonymous.auth_info = AuthInfo::default();
        // kubectl skips the certificates of a bundle that it cannot parse.
        if let Some(authorities) = &mut anonymous.root_cert {
            authorities.retain(|authority| RootCertStore::empty().add(authority.as_slice().into()).is_ok());
        }
        // Without a list of authorities kube loads the machine's, and fails on an image that has none.
        let is_plain = config.cluster_url.scheme() == Some(&Scheme::HTTP) && config.proxy_url.is_none();
        if config.accept_invalid_certs || is_plain {
            anonymous.root_cert = Some(Vec::new());
        } else if anonymous.root_cert.as_ref().is_some_and(Vec::is_empty) {
            return Err(KubeconfigError::InvalidAuthority);
        }
        let server_name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
        Ok(Self {
            config: anonymous.rustls_client_config().map_err(|_| match config.root_cert {
                Some(_) => KubeconfigError::InvalidAuthority,
                None => KubeconfigError::NoAuthority,
            })?,
            server_name: server_name.map_err(|_| KubeconfigError::InvalidServerName)?,
        })
    }

    pub fn with_certificate(&self, certificate: Option<&ClientCertificate>) -> Self {
        let mut tls = self.clone();
        if let Some(ClientCertificate(certified)) = certificate {
            tls.config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified.clone()));
        }
        tls
    }

    pub fn over<C>(&self, connector: C) -> HttpsConnector<C> {
        let mut builder = HttpsConnectorBuilder::new()
            .with_tls_config(self.config.clone())
            .https_or_http();
        if let Some(name) = &self.server_name {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        builder.enable_http1().wrap_connector(connector)
    }
}

/// Finds out whether a request failed because of the server's certificate.
pub fn distrust(error: &(dyn Error + 'static)) -> Option<UntrustedServer> {
    // The `source` of an I/O error skips the error that it wraps.
    if let Some(wrapper) = error.downcast_ref::<io::Error>() {
        return distrust(wrapper.get_ref()?);
    }
    let Some(rustls::Error::InvalidCertificate(problem)) = error.downcast_ref() else {
        return distrust(error.source()?);
    };
    match problem {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => Some(UntrustedServer::UnknownIssuer),
        CertificateError::Other(_) | CertificateError::BadEncoding => Some(UntrustedServer::Unusable),
        _ => None,
    }
}
