<?xml version="1.0"?>
<ruleset name="uniflake">
  <file>.</file>
  <file>php/bin/uniflake</file>
  <file>php/bin/uniflake-install</file>
  <exclude-pattern type="relative">^(build|dist|target|vendor)/*</exclude-pattern>
  <exclude-pattern>*/node_modules/*</exclude-pattern>
  <arg name="extensions" value="php"/>
  <rule ref="PSR12"/>
  <rule ref="Generic.PHP.RequireStrictTypes"/>
  <!-- Scripts both declare and run. -->
  <rule ref="PSR1.Files.SideEffects">
    <exclude-pattern>*/(benches|examples|tests)/*</exclude-pattern>
  </rule>
</ruleset>
