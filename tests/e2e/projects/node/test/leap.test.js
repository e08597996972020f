import assert from "node:assert";
import test from "node:test";
import { isLeap } from "../lib/leap.js";

test("centuries", () => assert.deepEqual([2000, 1900].map(isLeap), [true, false]));
