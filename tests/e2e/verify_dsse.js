// Verifies a DSSE envelope with the sigstore project's verifier, and prints its payload.
// Usage: node verify_dsse.js ENVELOPE PUBLIC_KEY

const { createPublicKey } = require("crypto");
const { readFileSync } = require("fs");
const { bundleFromJSON } = require("@sigstore/bundle");
const { Verifier, toSignedEntity } = require("@sigstore/verify");

const [envelope, key] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
const bundle = bundleFromJSON({
  mediaType: "application/vnd.dev.sigstore.bundle.v0.3+json",
  verificationMaterial: { publicKey: { hint: "mayfly" } },
  dsseEnvelope: JSON.parse(envelope),
});
const trust = { publicKey: () => ({ publicKey: createPublicKey(key), validFor: () => true }) };
new Verifier(trust, { tlogThreshold: 0 }).verify(toSignedEntity(bundle));
process.stdout.write(bundle.content.dsseEnvelope.payload);
