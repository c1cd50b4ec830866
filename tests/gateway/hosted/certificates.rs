//! Tests which certificates each URL accepts, on servers that belong to the test.

use std::process::Command;

use super::ask;
use crate::support::{Database, Engine, PrivateServer, Project, SERVER_ENGINES};

const NEW_KEY: &str = "-newkey rsa:2048 -nodes";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Encrypted,
    Plain,
    Refused,
}

use Outcome::{Encrypted, Plain, Refused};

struct Host {
    server: PrivateServer,
    database: Database,
}

impl Host {
    /// Its certificate is from `ca.pem`, for the name localhost.
    fn new(engine: Engine) -> Self {
        let (server, database) = PrivateServer::new(engine, "");
        Self { server, database }
    }

    fn openssl(&self, arguments: &str) -> String {
        let output = Command::new("openssl")
            .args(arguments.split(' '))
            .current_dir(self.server.folder.path("server"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn make_self_signed(&self, name: &str) {
        self.openssl(&format!(
            "req -x509 {NEW_KEY} -subj /CN=localhost -keyout {name}.key -out {name}.pem"
        ));
    }

    /// `signer` holds the options that say who signs the certificate.
    fn make_version_1(&self, name: &str, signer: &str) {
        self.openssl(&format!(
            "req -new {NEW_KEY} -subj /CN=localhost -keyout {name}.key -out request"
        ));
        self.openssl(&format!("x509 -req -in request {signer} -out {name}.pem"));
        let fields = self.openssl(&format!("x509 -in {name}.pem -noout -text"));
        assert!(fields.contains("Version: 1"), "{fields}");
    }

    fn restart(&self) {
        assert!(self.server.control("stop"));
        assert!(self.server.control("start"));
    }

    /// `{dir}` in the options stands for the folder of the certificates.
    fn address(&self, host: &str, options: &str) -> String {
        let folder = self.server.folder.path("server");
        let options = options.replace("{dir}", folder.to_str().unwrap());
        let address = self.database.address().replace("127.0.0.1", host);
        format!("{address}?{options}")
    }

    fn connect(&self, address: &str) -> Outcome {
        let query = match self.database.engine {
            Engine::Postgres => {
                "SELECT coalesce(max(cipher), '') AS cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
            }
            _ if self.database.is_mariadb() => {
                "SELECT variable_value AS cipher FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'"
            }
            _ => {
                "SELECT variable_value AS cipher FROM performance_schema.session_status WHERE variable_name = 'ssl_cipher'"
            }
        };
        match &*ask(Project::empty(), &self.database, address, query) {
            r#"{"cipher":""}"# => Plain,
            response if response.starts_with(r#"{"cipher":"#) => Encrypted,
            response if response.contains("SOURCE_UNAVAILABLE") => Refused,
            response => panic!("{response}"),
        }
    }

    fn check(&self, cases: &[(&str, &str, Outcome)]) {
        for (host, options, expected) in cases {
            let address = self.address(host, options);
            assert_eq!(self.connect(&address), *expected, "{address}");
        }
    }
}

const NAME: &str = "localhost";
const OTHER_NAME: &str = "127.0.0.1";

#[test]
#[ignore = "needs PostgreSQL and MariaDB installed"]
fn the_url_decides_what_is_encrypted_and_what_is_checked() {
    for (engine, without_name) in SERVER_ENGINES.into_iter().zip([Encrypted, Refused]) {
        Host::new(engine).check(&[
            (OTHER_NAME, "", Encrypted),
            (OTHER_NAME, "sslmode=disable", Plain),
            (OTHER_NAME, "ssl=false", Plain),
            (OTHER_NAME, "sslmode=require", Encrypted),
            (OTHER_NAME, "ssl=true", Encrypted),
            (OTHER_NAME, "sslaccept=accept_invalid_certs", Encrypted),
            (
                OTHER_NAME,
                "sslmode=verify-ca&sslrootcert={dir}/ca.pem",
                without_name,
            ),
            (
                OTHER_NAME,
                "sslmode=verify-full&sslrootcert={dir}/ca.pem",
                Refused,
            ),
            (
                OTHER_NAME,
                "sslaccept=strict&sslrootcert={dir}/ca.pem",
                Refused,
            ),
            (
                NAME,
                "ssl-mode=VERIFY_IDENTITY&ssl-ca={dir}/ca.pem",
                Encrypted,
            ),
            (NAME, "sslaccept=strict&sslrootcert={dir}/ca.pem", Encrypted),
            (NAME, "sslmode=verify-full", Refused),
            (NAME, "sslmode=verify-ca", Refused),
            (NAME, "sslmode=require&sslrootcert=system", Refused),
            (NAME, "sslrootcert=system&sslmode=prefer", Refused),
            (NAME, "sslmode=require&sslaccept=strict", Refused),
            (NAME, r#"ssl={"rejectUnauthorized":true}"#, Refused),
            (NAME, "tls=true", Refused),
            (NAME, "require_ssl=true", Refused),
            (NAME, "require_ssl=true&verify_ca=false", Encrypted),
            (NAME, "verify_identity=true", Refused),
        ]);
    }
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB installed"]
fn a_self_signed_certificate_is_its_own_authority() {
    for engine in SERVER_ENGINES {
        let host = Host::new(engine);
        host.make_self_signed("server");
        host.make_self_signed("other");
        host.restart();
        host.check(&[
            (
                OTHER_NAME,
                "sslmode=verify-ca&sslrootcert={dir}/server.pem",
                Encrypted,
            ),
            (
                NAME,
                "sslmode=verify-full&sslrootcert={dir}/server.pem",
                Encrypted,
            ),
            (
                OTHER_NAME,
                "sslmode=verify-full&sslrootcert={dir}/server.pem",
                Refused,
            ),
            (
                NAME,
                "sslmode=verify-ca&sslrootcert={dir}/other.pem",
                Refused,
            ),
            (NAME, "sslmode=require&sslrootcert=system", Refused),
        ]);
    }
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB installed"]
fn a_certificate_of_version_1_is_checked_like_any_other() {
    for engine in SERVER_ENGINES {
        let host = Host::new(engine);
        host.make_version_1("server", "-signkey server.key");
        host.make_version_1("other", "-signkey other.key");
        host.restart();
        host.check(&[
            (OTHER_NAME, "", Encrypted),
            (OTHER_NAME, "sslmode=require", Encrypted),
            (
                OTHER_NAME,
                "sslmode=verify-ca&sslrootcert={dir}/server.pem",
                Encrypted,
            ),
            (
                NAME,
                "sslmode=verify-ca&sslrootcert={dir}/other.pem",
                Refused,
            ),
            (NAME, "sslmode=verify-full", Refused),
        ]);

        host.make_version_1("server", "-CA ca.pem -CAkey ca.key");
        host.openssl(&format!(
            "req -x509 {NEW_KEY} -subj /CN=authority -keyout other.key -out other.pem"
        ));
        if engine == Engine::Postgres {
            host.database
                .run("ALTER SYSTEM SET ssl_max_protocol_version = 'TLSv1.2'");
        }
        host.restart();
        host.check(&[
            (
                OTHER_NAME,
                "sslmode=verify-ca&sslrootcert={dir}/ca.pem",
                Encrypted,
            ),
            (
                NAME,
                "sslmode=verify-full&sslrootcert={dir}/ca.pem",
                Encrypted,
            ),
            (
                OTHER_NAME,
                "sslmode=verify-full&sslrootcert={dir}/ca.pem",
                Refused,
            ),
            (
                NAME,
                "sslmode=verify-ca&sslrootcert={dir}/other.pem",
                Refused,
            ),
        ]);
    }
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn an_expired_certificate_is_refused_even_if_the_url_names_it() {
    let host = Host::new(Engine::Postgres);
    host.make_version_1("server", "-CA ca.pem -CAkey ca.key -days -1");
    host.restart();
    host.check(&[
        (NAME, "sslmode=require", Encrypted),
        (NAME, "sslrootcert={dir}/server.pem", Refused),
        (NAME, "sslrootcert={dir}/ca.pem", Refused),
    ]);
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB installed"]
fn the_gateway_shows_its_own_certificate() {
    for engine in SERVER_ENGINES {
        let host = Host::new(engine);
        host.make_version_1("client", "-CA ca.pem -CAkey ca.key");
        host.make_self_signed("stranger");
        if engine == Engine::Postgres {
            let rules =
                "hostssl all guest all trust clientcert=verify-ca\nhost all tester all trust\n";
            host.server.folder.write("server/data/pg_hba.conf", rules);
            host.database.run("CREATE ROLE guest LOGIN");
            host.restart();
        } else {
            host.database
                .run("CREATE USER guest REQUIRE X509; GRANT SELECT ON *.* TO guest");
        }
        for (options, expected) in [
            (
                "sslcert={dir}/client.pem&sslkey={dir}/client.key",
                Encrypted,
            ),
            (
                "sslcert={dir}/stranger.pem&sslkey={dir}/stranger.key",
                Refused,
            ),
            (
                "sslcert={dir}/client.pem&sslkey={dir}/stranger.key",
                Refused,
            ),
            ("sslmode=require", Refused),
        ] {
            let address = host
                .address(NAME, options)
                .replace("tester:secret", "guest");
            assert_eq!(host.connect(&address), expected, "{address}");
        }
    }
}
