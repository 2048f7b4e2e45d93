<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="5" failures="2" errors="0" time="1.052">
  <testsuite name="cart" errors="0" failures="2" skipped="1" timestamp="2026-12-25T07:39:34" time="0.558" tests="5">
    <testcase classname="cart adds" name="cart adds" time="0.005">
    </testcase>
    <testcase classname="cart counts" name="cart counts" time="0.001">
    </testcase>
    <testcase classname="cart total sums" name="cart total sums" time="0.004">
      <failure>assert.strictEqual(received, expected)

Expected value to strictly be equal to:
  4
Received:
  3
    at Object.strictEqual (/project/test/cart.test.js:7:14)
    at Promise.finally.completed (/project/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at run (/project/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (/project/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (/project/node_modules/jest-circus/build/runner.js:111:19)
    at runTest (/project/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="cart throws" name="cart throws" time="0">
      <failure>TypeError: no items
    at exports.total (/project/src/cart.js:1:38)
    at Object.total (/project/test/cart.test.js:11:5)
    at Promise.finally.completed (/project/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at run (/project/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (/project/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (/project/node_modules/jest-circus/build/runner.js:111:19)
    at runTest (/project/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="cart later" name="cart later" time="0">
      <skipped/>
    </testcase>
  </testsuite>
</testsuites>