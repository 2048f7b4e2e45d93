<?xml version="1.0" encoding="UTF-8"?>
<!-- Written to Surefire's format, not captured from it. -->
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" name="shop.CartTest" time="0.05" tests="5" errors="1" skipped="1" failures="1">
  <properties><property name="user.dir" value="/project"/></properties>
  <testcase name="adds" classname="shop.CartTest" time="0"/>
  <testcase name="retries" classname="shop.CartTest" time="0"><flakyFailure message="timed out" type="java.lang.AssertionError"/></testcase>
  <testcase name="sums" classname="shop.CartTest" time="0.004">
    <failure message="expected:&lt;4&gt; but was:&lt;3&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<4> but was:<3>
	at org.junit.Assert.fail(Assert.java:89)
	at shop.CartTest.sums(CartTest.java:5)
]]></failure>
  </testcase>
  <testcase name="throws" classname="shop.CartTest" time="0"><error message="no items" type="java.lang.IllegalStateException"/></testcase>
  <testcase name="later" classname="shop.CartTest" time="0"><skipped/></testcase>
</testsuite>
