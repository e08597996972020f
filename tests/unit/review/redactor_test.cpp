// Every password and token here is made up.

#include "review/redactor.h"

#include <random>

#include <gmock/gmock.h>

#include "model/record/redaction.h"
#include "review/masking.h"

namespace mayfly::review {
namespace {

Strings rules_found(std::string_view text, const SecretFinder& finder = SecretFinder()) {
  Strings rules;
  finder.scan(text, [&](const SecretMatch& one) { rules.emplace_back(one.rule); });
  return rules;
}

// In `marked`, what has to be masked stands between « and ».
void expect_masked(std::string_view marked) {
  const std::string simple = replace_all(replace_all(marked, "«", "\1"), "»", "\1");
  std::string text;
  std::string expected;
  bool is_secret = false;
  for (const char c : simple) {
    is_secret ^= c == '\1';
    if (c == '\1') continue;
    text += c;
    expected += is_secret ? '*' : c;
  }
  EXPECT_EQ(redacted(text), expected);
  EXPECT_EQ(redacted(expected), expected);
}

TEST(Redactor, MasksPasswordsInCommands) {
  for (const char* marked : {
           "PGPASSWORD=«x» psql -h db",
           "export DB_PASS='«a b»'; API_TOKEN=\"«c\\\"d»\" make",
           "MYSQL_PWD=«abc»;ls",
           "env 'PGPASSWORD=«a b&c»' psql",
           "bash -c 'PGPASSWORD=«abc» psql'",
           R"(bash -c 'PGPASSWORD='\''«a b»'\'' psql')",
           "tool --password «swordfish» --verbose",
           "tool --db-password=«abc» --token «abc» '--api-key=«a;b»'",
           "java -Ddb.password=«abc» -jar a.jar",
           "mysql -u root -p«abc» shop",
           "/usr/bin/mysqldump -p'«a b»' shop",
           "sshpass -p «abc» ssh -p 22 host",
           "docker login -u me -p «abc» registry.test",
           "redis-cli -a «abc» ping",
           "curl -s -u me:«abc» https://a.test",
           "curl --user='me:«a b»' https://a.test",
           "curl -u «abc123»: https://a.test",
           "curl -H 'Authorization: Bearer «abc»' https://a.test",
           "curl -H \"Authorization: Basic «bWU6YWJj»\" -H 'X-Api-Key: «abc»' a.test",
           "curl 'https://a.test/?user=me&password=«abc»&page=2'",
           R"(curl -d '{"user": "me", "password": "«a b»"}' a.test)",
           "psql postgres://app:«abc»@db/app",
           "redis-cli -u redis://:«a@b»@cache:6379",
           "psql 'host=db password=«abc» user=me'",
           "psql -c \"ALTER USER me PASSWORD '«abc»'\"",
           "mysql -e \"CREATE USER me IDENTIFIED BY '«abc»'\"",
           "echo «abc» | docker login --password-stdin",
           "openssl rsa -passin pass:«abc» -in a.pem",
           "curl -fsSLu me:«abc» --oauth2-bearer «k3Jd8sLq0Zx» https://a.test",
           "curl 'https://a.test/?key=«k3Jd8sLq0ZxT9mW2v»&sig=«0f3a9c1d7e5b2a8f4c6d»&page=2'",
           "STRIPE_KEY=«k3Jd8sLq0ZxT9mW2v» DBPASS=«hunter22» PASS=«hunter23» make",
           "PGPASSWORD='«$uperSecret»' psql postgres://app:«k3/Jd+8s»@db.test/app",
           "migrate 'root:«abc»@tcp(db:3306)/app'",
           "docker login --password-stdin a.test <<< «abc»",
           "aws configure set aws_secret_access_key «k3Jd8sLq0Zx»",
       }) {
    expect_masked(marked);
  }
}

TEST(Redactor, MasksPasswordsInSentences) {
  for (const char* marked : {
           "Log in as admin; the password is «hunter2».",
           "The password is «swordfish», and the user is me.",
           "The password for the staging database is «Tr0ub4dor&3» if you need it.",
           "Its passphrase is \"«correct horse»\".",
           "user: me\npassword: «swordfish»\n",
           "Log in with password «madeup4471» and look.",
           "Set the password to «madeup4471».",
           "The API key is «k3Jd8sLq0ZxT9mW2v», use it.",
           "**Password:** «madeup4471»\n`password`: «madeup4472»",
           "The API token is «k3Jd8sLq0Zx».",
       }) {
    expect_masked(marked);
  }
}

TEST(Redactor, LeavesOrdinaryTextAlone) {
  for (const char* text : {
           "Fix the password reset form, where the password is not checked.",
           "Fail if the password is wrong, and warn if the password is too short.",
           "The password is hashed. The token is expired. The password is base64-encoded.",
           "Add a --password option, and rename --token to --key.",
           "Rename old_password to new_password2, and -p to --password.  Then stop.",
           "Use argon2 for the password: it is safer. See password src/auth2.py",
           "Send the Authorization: Bearer header with each bearer token.",
           "PGPASSWORD=$DB_PASSWORD psql; API_TOKEN=\"${TOKEN}\" make; PASSWORD=$(cat a) make",
           "connect(password=None); connect(password=args.password); password == other",
           "def login(password: str, token: Token): password = input()",
           "mkdir -p out; cp -p a b; ssh -p 22 host; docker run -u 1000:1000 -p 80:80 a",
           "mysql -p shop; docker run --name mysql -p3306:3306 a",
           "tool --password-file secrets --no-password build --max-tokens 100 PWD=/tmp",
           "--- PASS: TestLogin2 (0.01s)\nUnexpected token 'x'",
           "git clone ssh://git@host:22/a; curl http://localhost:8080?to=a@b.test",
           "auth: 401s after a refresh. Fix test_auth: AssertionError, token: NullPointerException",
           "curl https://a.test:8443/@me/a http://a.test:$PORT/@me https://a.test/a:b@c",
           "Sort by key createdAtTimestamp",
           "CACHE_KEY=linux-node20-build --key certs/server2024.key",
           "GOOGLE_APPLICATION_CREDENTIALS=/etc/key.json USE_TOKEN=1 make",
       }) {
    EXPECT_EQ(redacted(text), text);
  }
}

TEST(SecretFinder, FindsAPasswordInAQuery) {
  EXPECT_EQ(rules_found("jdbc:postgresql://db.test/a?user=a&password=q8Zr42LmT4vX&ssl=true"),
            Strings{"url-password"});
  for (const char* value : {"${PW}", "myTestPassword", "Passw0rd123", "yourPassword1"})
    EXPECT_EQ(rules_found(std::string("/login?password=") + value), Strings()) << value;
}

TEST(Redactor, ReadsACommandsArgumentsTogether) {
  const auto shown = [](Strings command) {
    const Event event{EventType::exec_started, {{"command", std::move(command)}}};
    const Redact redact = [](std::string_view text) { return redacted(text); };
    return std::get<Strings>(mayfly::redacted(event, redact).data.at("command"));
  };
  EXPECT_EQ(shown({"a", "--password", "b c", "d"}), (Strings{"a", "--password", "***", "d"}));
  EXPECT_EQ(shown({"env", "PASSWORD=b c", "d"}), (Strings{"env", "PASSWORD=***", "d"}));
  EXPECT_EQ(shown({"sh", "-c", "PASSWORD=b c"}), (Strings{"sh", "-c", "PASSWORD=* c"}));
  EXPECT_EQ(shown({"mysql", "", "-pb&c"}), (Strings{"mysql", "", "-p***"}));
}

TEST(Redactor, MasksAShortOwnValueOnlyAsAWholeWord) {
  Redactor redactor;
  redactor.add_own({{"A", "k7q2"}, {"B", "test"}, {"C", "it's made up"}});
  EXPECT_EQ(redactor.redacted(R"(a=k7q2 ak7q2 test 'it'\''s made up')"),
            "a=**** ak7q2 test '***************'");
}

TEST(Redactor, PutsNothingButAsterisksIntoAnyText) {
  const Strings pieces{"password", "--token", "=",  ":",      " ",   "'",
                       "\"",       "\\",      "is", "://",    "@",   "mysql",
                       "-p",       "curl",    "-u", "x1",     "\n",  "|",
                       "echo",     "-stdin",  "$",  "Bearer", "for", "Authorization",
                       {'\0'}};
  std::mt19937 chance(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests repeat.
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (int count = 0; count < 8; ++count) text += pieces[chance() % pieces.size()];
    ASSERT_TRUE(equal_but_for_redaction(text, redacted(text))) << text;
  }
}

TEST(Redaction, GivesBackWhatItMaskedInASpec) {
  const std::string spec = R"({"env":{"DB_PASSWORD":"a b","B":"*.c"},"run":["a","--token","cd"]})";
  const std::string shown =
      redacted_json(spec, [](std::string_view text) { return redacted(text); });
  EXPECT_EQ(shown, R"({"env":{"DB_PASSWORD":"***","B":"*.c"},"run":["a","--token","**"]})");
  EXPECT_EQ(redacted_values(spec, shown), (Strings{"a b", "cd"}));
}

TEST(UrlPasswords, ARealLookingOneIsFound) {
  for (const char* login : {"app:q8Zr42LmT4vXw9@db.corp.test", ":q8Zr42LmT4@localhost:6379",
                            "me:swordfish@db.corp.test", "me:k%40J8%2Fq2z@[::1]",
                            "me:a@J8#q2z7@db.example.com", "me:Winter2031!@db.corp.test"}) {
    EXPECT_EQ(rules_found("a://" + std::string(login) + "/b"), Strings{"url-password"}) << login;
  }
  EXPECT_EQ(masked(R"("a:\/\/me:q8Zr42LmT4@db\/b")"), R"("a:\/\/me:**********@db\/b")");
}

TEST(UrlPasswords, DummiesAndVariablesAreNot) {
  for (const char* password :
       {"postgres", "password", "p%40ssw0rd", "mysecretpassword", "changeme123", "shop_dev",
        "YOUR_PASSWORD_HERE", "xxxxxxxx", "********", "${DB_PW:-q8Zr42LmT4}", "$DB_PW1",
        "{pw1x2y3}", "%(pw1x2)s", "<q8Zr42LmT4>", "123456", "hunter2", "s3cr3t"}) {
    EXPECT_EQ(rules_found("a://shop:" + std::string(password) + "@db.corp.test/b"), Strings())
        << password;
  }
  EXPECT_EQ(rules_found("a://me:swordfish@localhost/b https://a.test:8443/q8Zr42@2x.png"),
            Strings());
}

TEST(TokenFormats, TheShortAndThePlainOnesAreFound) {
  const std::string slack = "hooks.slack.com/";
  for (const auto& [rule, prefix, body] : std::vector<std::array<std::string, 3>>{
           {"slack-token", "xoxb-", "48201937-Kq8ZxT3mW9vB2nR7cY"},
           {"slack-token", slack + "workflows/",
            "T01K8Q2ZX7M/A04R9C3VB6N/482019375561203948/Kq8ZxT3mW9vB2nR7cY4hJ6sD"},
           {"slack-token", slack + "triggers/",
            "T01K8Q2ZX7M/4820193755612/9f3a7c1e5b8d2046af91c3e7b5d08a62"},
           {"gitlab-token", "glpat-", "qzkxwmvhrjtbnpdgycfs"},
           {"gitlab-token", "glsoat-", "qzkxw7mvhrjtbnpdgycf"}}) {
    EXPECT_EQ(rules_found(prefix + body), Strings{rule}) << prefix;
  }
  for (const char* dummy : {"glpat-yourtokengoesrighthere", "glpat-abcdefghijklmnopqrst",
                            "xoxb-your-slack-bot-token-goes-here"}) {
    EXPECT_EQ(rules_found(dummy), Strings()) << dummy;
  }
}

TEST(SecretPatterns, AStreamIsMaskedAsAWholeTextIs) {
  const std::vector<SecretPattern> patterns{{"acme", "acme_[0-9a-f]{8,}"},
                                            {"pin", "(?i)^pin is (?P<secret>[0-9]+)$"}};
  const SecretFinder finder({}, patterns);
  const std::string text = "acme_12 acme_0a1b2c3d4e.\nPIN is 4471\na://me:q8Zr42LmT4@db/a\n" +
                           std::string(200, '.') + "acme_0a1b2c3d";
  const std::string expected = "acme_12 ***************.\nPIN is ****\na://me:**********@db/a\n" +
                               std::string(200, '.') + "*************";
  EXPECT_EQ(masked(text, finder), expected);
  for (size_t step = 1; step < 60; ++step) {
    Masker masker;
    std::string output;
    for (size_t at = 0; at < text.size(); at += step)
      output += masker.pass(text.substr(at, step), finder);
    EXPECT_EQ(output + masker.finish(finder), expected) << step;
  }
}

TEST(SecretPatterns, APromptIsNotKeptBack) {
  const std::vector<SecretPattern> patterns{{"acme", "acme_[0-9a-f]{8}"}};
  EXPECT_EQ(Masker().pass("a name for acme? ", SecretFinder({}, patterns)), "a name for acme? ");
}

}  // namespace
}  // namespace mayfly::review
