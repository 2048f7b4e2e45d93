<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="6" failures="3" errors="0" time="0.014952984">
    <testsuite name="test/broken.spec.mjs" timestamp="2026-12-25T07:38:04.066Z" hostname="vm" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="test/broken.spec.mjs" name="test/broken.spec.mjs" time="0">
            <failure message="Cannot find module &apos;./missing.js&apos; imported from /project/test/broken.spec.mjs" type="Error">
Error: Cannot find module &apos;./missing.js&apos; imported from /project/test/broken.spec.mjs
⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="test/cart.spec.mjs" timestamp="2026-12-25T07:38:04.099Z" hostname="vm" tests="5" failures="2" errors="0" skipped="1" time="0.014952984">
        <testcase classname="test/cart.spec.mjs" name="cart &gt; adds" time="0.001985693">
        </testcase>
        <testcase classname="test/cart.spec.mjs" name="cart &gt; counts" time="0.001348843">
        </testcase>
        <testcase classname="test/cart.spec.mjs" name="cart &gt; total &gt; sums" time="0.008250683">
            <failure message="Expected values to be strictly equal:

3 !== 4
" type="AssertionError">
AssertionError: Expected values to be strictly equal:

3 !== 4


- Expected
+ Received

- 4
+ 3

 ❯ test/cart.spec.mjs:7:14
            </failure>
        </testcase>
        <testcase classname="test/cart.spec.mjs" name="cart &gt; throws" time="0.000976357">
            <failure message="no items" type="TypeError">
TypeError: no items
 ❯ exports.total src/cart.js:1:38
 ❯ test/cart.spec.mjs:11:5
            </failure>
        </testcase>
        <testcase classname="test/cart.spec.mjs" name="cart &gt; later" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
