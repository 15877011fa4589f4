// The module hook of vitest.cjs, for versions of Node that run such hooks in another thread.
import vitest from "./vitest.cjs";

export const load = async (url, context, next) => vitest.exposing(url, await next(url, context));
