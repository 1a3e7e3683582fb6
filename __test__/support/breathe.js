/* Vitest gives up on a worker that blocks for a minute, as a run of synchronous tests does. */
import { setTimeout } from "node:timers/promises";
import { afterEach } from "vitest";

afterEach(() => setTimeout(1));
